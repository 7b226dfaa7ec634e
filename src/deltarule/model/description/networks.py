"""The members' shapes, and their shares of the answer."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from deltarule.settings.wording import counted

if TYPE_CHECKING:
    from deltarule.model.model import Model
    from deltarule.model.network import Network


def rows(model: "Model") -> Iterator[tuple[str, str]]:
    shapes = defaultdict(list)
    for network, share in zip(model.networks, model.shares, strict=True):
        shapes[shape(network, len(model.inputs))].append(share)
    count = len(model.networks)
    if len(shapes) == 1:
        yield "Layers", next(iter(shapes))
        if count > 1:
            equal = all(math.isclose(share, 1 / count, rel_tol=1e-6) for share in model.shares)
            yield "Members", f"{count} such networks, their answers {'averaged' if equal else 'weighted'}"
        return
    for text, shares in shapes.items():
        yield "Layers", f"{text}: {counted(len(shares), 'member')}, {sum(shares):.0%} of the answer"
    yield "Members", f"{count} networks, their answers added in those shares"


def shape(network: "Network", inputs: int) -> str:
    sizes = network.sizes
    weights = sum(matrix[0 if network.bias else 1 :].size for matrix in network.matrices)
    facts = [f"{counted(inputs, 'input')} encoded as {sizes[0]:,}"] if sizes[0] != inputs else []
    facts += [f"{network.activation} hidden units"] if len(sizes) > 2 else []
    facts += [f"{network.output} output{'s' if sizes[-1] > 1 else ''}", counted(weights, "weight")]
    facts += [] if network.bias else ["no biases"]
    return f"{','.join(map(str, sizes))} ({', '.join(facts)})"
