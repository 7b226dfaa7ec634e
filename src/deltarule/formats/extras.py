"""The further columns of a file of predictions, such as intervals and reasons."""

from typing import Any

from numpy.typing import NDArray

Extras = list[tuple[str, NDArray[Any]]]  # by name, of floats or of text as objects
