"""One module for each page: its form, and the call of the public API that the form stands for."""
