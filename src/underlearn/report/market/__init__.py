"""The hiring market in words, tables and figures: a simulation, and one history of it."""
