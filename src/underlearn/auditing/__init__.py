"""Audit and advice from a user's table: records → whitened features → a fitted truth → a scenario."""
