"""Replaying policies on a table in which every row has its real outcome."""
