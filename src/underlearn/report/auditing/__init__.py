"""Audits and advice in words, tables and figures."""
