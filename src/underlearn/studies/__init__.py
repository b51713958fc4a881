"""Many scenarios at once: sweeps over a grid, and the search for the cheapest mechanism."""
