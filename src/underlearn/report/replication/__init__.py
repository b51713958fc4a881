"""A replication as plain data, and its figures and tables. `underlearn.papers` fills it in."""
