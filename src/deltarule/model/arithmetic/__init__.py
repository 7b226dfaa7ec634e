"""A chip's arithmetic, in float and in 8-bit integers."""
