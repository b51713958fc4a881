from underlearn.cli import main

main()
