"""The parts of a scenario, and the limits on them."""
