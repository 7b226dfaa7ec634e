"""The members' shapes, and their shares of the answer."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from deltarule.settings.wording import counted, listed

if TYPE_CHECKING:
    from deltarule.model.network import Network
    from deltarule.model.trained import Trained
    from deltarule.model.trend import Trend


def rows(model: Trained) -> Iterator[tuple[str, str]]:
    shapes, count = defaultdict(list), len(model.networks)
    for network, share in zip(model.networks, model.shares, strict=True):
        shapes[shape(network)].append(share)
    features, names = len(model.features), model.inputs
    encoded = [f"{counted(len(names), 'input')} encoded as {features:,}"] if features != len(names) else []
    if len(shapes) == 1:
        yield "Layers", shape(model.networks[0], *encoded)
        if count > 1:
            equal = all(math.isclose(share, 1 / count, rel_tol=1e-5) for share in model.shares)
            yield "Members", f"{count} such networks, their answers {'averaged' if equal else 'weighted'}"
    else:
        for text, shares in shapes.items():
            use = (
                "for unseen categories"
                if model.fallback and not any(shares)
                else f"{sum(shares):.0%} of the answer"
            )
            yield "Layers", f"{text}: {counted(len(shares), 'member')}, {use}"
        yield "Members", ", with ".join([f"{count} networks, their answers added in those shares", *encoded])
    if model.trend:
        yield "Trend", _trend(model.trend, names)
    if model.identifiers:
        keyed = listed([names[j] for j in sorted(model.identifiers)])
        yield "Identifiers", f"{keyed}: whole numbers that are also used as categories"


def _trend(trend: Trend, names: Sequence[str]) -> str:
    """A hinge acts only past one end of its input's range."""
    whole = {term.source: None for term in trend if term.acts_both_ways}
    above = {term.source: None for term in trend if term.acts_above and term.source not in whole}
    below = {term.source: None for term in trend if term.acts_below and term.source not in whole}
    parts = {
        "in {}, to which the networks add": list(whole),
        "past the range of {}": [j for j in above if j in below],
        "above the range of {}": [j for j in above if j not in below],
        "below the range of {}": [j for j in below if j not in above],
    }
    found = [text.format(listed([names[j] for j in sources])) for text, sources in parts.items() if sources]
    return f"a straight line {'; '.join(found)}"


def shape(network: Network, *first: str) -> str:
    sizes = network.sizes
    weights = sum(matrix[0 if network.bias else 1 :].size for matrix in network.matrices)
    facts = [*first, f"{network.activation} hidden units"] if len(sizes) > 2 else [*first]
    facts += [f"{network.output} output{'s' if sizes[-1] > 1 else ''}", counted(weights, "weight")]
    facts += [] if network.bias else ["no biases"]
    return f"{','.join(map(str, sizes))} ({', '.join(facts)})"
