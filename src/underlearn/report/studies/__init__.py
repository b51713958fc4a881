"""Sweeps and designs in words, tables and figures."""
