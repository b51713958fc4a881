"""Advice on today's candidates."""
