"""A model as a C99 header."""
