"""The machinery under the engine: the compiler and its cache, vectors, matrix products and threads."""
