"""A replication in figures, tables and pages."""
