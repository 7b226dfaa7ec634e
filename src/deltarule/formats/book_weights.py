"""The weights file of the book's program: a line per source unit, led by the layer that it feeds."""

import itertools
import os

import numpy as np

from deltarule.data.schema import Schema
from deltarule.errors import ModelError
from deltarule.model.features import Features, Scaling
from deltarule.model.network import Network
from deltarule.model.trained import Trained

LARGEST = float(np.finfo(np.float32).max)


def parse(text: bytes, path: str | os.PathLike[str]) -> Trained:
    matrices: list[list[list[float]]] = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.split()):
            continue
        place = f"{path}, line {number}"
        layer, *weights = (_number(word, f"{place}, column {column}") for column, word in enumerate(words, 1))
        if layer == len(matrices) + 1:
            matrices.append([])
        elif layer != len(matrices) or not matrices:
            raise ModelError(f"{place}: not a model file; the book's lines start with layer numbers 1, 2, …")
        if not weights or (matrices[-1] and len(weights) != len(matrices[-1][0])):
            raise ModelError(
                f"{place}: {len(weights)} weights do not match the rest of layer {len(matrices)}"
            )
        matrices[-1].append(weights)
    if not matrices:
        raise ModelError(f"{path} is empty: train a network first")
    for layer, (below, above) in enumerate(itertools.pairwise(matrices), 2):
        if len(below[0]) != len(above):
            raise ModelError(
                f"{path} is cut short or damaged: layer {layer} has {len(above)} lines, not {len(below[0])}"
            )

    sizes = [len(matrices[0]), *(len(matrix[0]) for matrix in matrices)]
    network = Network(sizes, bias=False)
    for view, matrix in zip(network.weights, matrices, strict=True):
        view[:] = matrix
    schema = Schema.unnamed(sizes[0], sizes[-1])
    return Trained(schema, Features.unchanged(sizes[0]), Scaling.unchanged(sizes[-1]), (network,))


def _number(word: bytes, place: str) -> float:
    try:
        if abs(value := float(word)) <= LARGEST:
            return value
    except ValueError:
        pass
    raise ModelError(
        f"{place}: {word[:20].decode(errors='replace')!r} is not a weight; is this a model file?"
    )


def render(model: Trained) -> bytes:
    network, schema = model.networks[0], model.schema
    obstacles = {
        "several members (--members 1)": len(model.networks) > 1,
        "biases (--no-bias)": network.bias,
        "scaling (--scale none)": not model.unscaled,
        "units that are not sigmoid (--method backprop)": network.activation != "sigmoid"
        or network.output in ("linear", "exp"),
        "dates or text": any(column.kind.is_encoded for column in schema.inputs),
        "classes or categories": any(column.labels for column in schema.inputs + schema.targets),
    }
    if found := [name for name, present in obstacles.items() if present]:
        raise ModelError(f"the book's file has no room for this model's {'; '.join(found)}")
    return "".join(
        f"{layer} {''.join(f'{weight:.6f} ' for weight in row)}\n"
        for layer, matrix in enumerate(network.weights, 1)
        for row in matrix.tolist()
    ).encode()
