"""All compiled arithmetic, and the only importer of Numba.

With the book beside you, read `patterns` (equations 7.1 to 7.8, a pattern at a time), then
`activations`, `losses` and `rules`. `batches` does the same for many rows at once.
"""
