"""From a scenario to running kernels, and back to arrays."""
