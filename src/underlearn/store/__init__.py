"""Result folders: write one, and open it again. `docs/results.md` gives the format."""
