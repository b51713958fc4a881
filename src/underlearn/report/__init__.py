"""Results as people see them: figures, terminal tables and HTML pages."""
