"""The columns of a user's table, each read and checked for bad cells."""
