"""The hiring market: scenarios, mechanisms, simulation and replay."""
