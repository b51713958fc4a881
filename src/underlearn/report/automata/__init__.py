"""Figures, tables and sentences for evaluations, solutions and frontiers."""
