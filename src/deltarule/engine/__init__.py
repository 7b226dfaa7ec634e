"""All compiled arithmetic, and the only importer of Numba.

`deltarule.equations` is the same step in plain NumPy. After it, read `patterns` (a pattern at a time),
then `activations`, `losses` and `rules`. `batches` learns many rows at once, and `answering` predicts.
"""
