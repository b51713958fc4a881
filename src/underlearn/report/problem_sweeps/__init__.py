"""Figures, tables and sentences for a sweep over a bandit problem."""
