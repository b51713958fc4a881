"""Where a study's work runs, and how it is saved along the way."""
