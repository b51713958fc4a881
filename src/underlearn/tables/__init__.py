"""A user's table, from a file or a data frame."""
