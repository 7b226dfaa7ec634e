"""Delimited tables and pattern files."""
