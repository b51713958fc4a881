"""The search for the cheapest mechanism that holds the risk under a target."""
