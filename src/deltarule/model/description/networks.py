"""The members' shapes, and their shares of the answer."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from deltarule.settings.wording import counted

if TYPE_CHECKING:
    from deltarule.model.model import Model
    from deltarule.model.network import Network

TOKEN = 1e-5  # a network with no larger share is there only for its shape, or to carry a trend


def rows(model: "Model") -> Iterator[tuple[str, str]]:
    members = [
        (network, share) for network, share in zip(model.networks, model.shares, strict=True) if share > TOKEN
    ]
    shapes, count = defaultdict(list), len(members)
    for network, share in members:
        shapes[shape(network)].append(share)
    features, inputs = len(model.features), len(model.inputs)
    encoded = [f"{counted(inputs, 'input')} encoded as {features:,}"] if features != inputs else []
    if len(shapes) == 1:
        yield "Layers", shape(members[0][0], *encoded)
        if count > 1:
            equal = all(math.isclose(share, 1 / count, rel_tol=TOKEN) for _, share in members)
            yield "Members", f"{count} such networks, their answers {'averaged' if equal else 'weighted'}"
        return
    for text, shares in shapes.items():
        yield "Layers", f"{text}: {counted(len(shares), 'member')}, {sum(shares):.0%} of the answer"
    yield "Members", ", with ".join([f"{count} networks, their answers added in those shares", *encoded])


def shape(network: "Network", *first: str) -> str:
    sizes = network.sizes
    weights = sum(matrix[0 if network.bias else 1 :].size for matrix in network.matrices)
    facts = [*first, f"{network.activation} hidden units"] if len(sizes) > 2 else [*first]
    facts += [f"{network.output} output{'s' if sizes[-1] > 1 else ''}", counted(weights, "weight")]
    facts += [] if network.bias else ["no biases"]
    return f"{','.join(map(str, sizes))} ({', '.join(facts)})"
