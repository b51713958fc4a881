"""How `design` finds its answer: what it may try, what it has seen, and where it looks next."""
