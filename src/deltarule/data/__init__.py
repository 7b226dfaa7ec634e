"""Readers that turn any source into the same checked blocks of numbers."""
