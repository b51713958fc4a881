"""Find where a decision process stops learning too early, and the cheapest fix."""
