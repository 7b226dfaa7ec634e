"""Rewriting a model file of an earlier format as one of today's. No other code knows those formats."""

import itertools
from base64 import b64decode
from typing import Any

import msgspec
import numpy as np

from deltarule.data.schema import Floats
from deltarule.model.features import FAR

File = dict[str, Any]

TREND_SHARE = 1e-6  # of the network that held format 2's trend
NEGLIGIBLE = 0.1  # an output of that network which, at such a share, float32 would round away


def upgraded(text: bytes, version: int) -> bytes:
    file = msgspec.json.decode(text)
    for step in (_from_1, _from_2, _from_3)[version - 1 :]:
        step(file)
    return msgspec.json.encode(file)


def _from_1(file: File) -> None:
    """Its members are alike, and its columns were read less strictly."""
    for network in file["networks"]:
        network |= {
            "share": 1 / len(file["networks"]),
            "activation": file["activation"],
            "output": file["output"],
        }
    for column in file["columns"]["inputs"] + file["columns"]["targets"]:
        column["lenient"] = True
    if record := file["training"]:
        record["plan"]["link"] = file["output"]


def _from_2(file: File) -> None:
    record, run = file["training"], file["run"]
    if run:
        run["doubles"] = list(run["arrays"]) if file["precision"] == "float64" else []
    if record and run and record["options"].get("method", "auto") == "auto":
        run["numbers"] = {}  # auto has other members now, so such a run can only begin again
    last, device = file["networks"][-1], file.get("device") or {}
    # 8-bit weights round the trend and cut it short, so only they can give the same predictions.
    if last["share"] == TREND_SHARE and len(last["weights"]) == 1 and device.get("precision") != "int8":
        _separate_trend(file)


def _from_3(file: File) -> None:
    """Its columns took any currency or zone."""
    for column in file["columns"]["inputs"] + file["columns"]["targets"]:
        column["legacy"] = True


def _separate_trend(file: File) -> None:
    """The trend was a last, linear network's weights for the last features: hinges at the ranges' ends."""
    hinges = list(itertools.takewhile(_is_hinge, reversed(file["features"])))[::-1]
    if not hinges:
        return
    carrier, first = file["networks"][-1], len(file["features"]) - len(hinges)
    weights = _first_weights(carrier, file)
    slopes = weights[first:] * TREND_SHARE * file["scaling"]["scale"]
    file["trend"] = list(map(_term, hinges, slopes, strict=True))
    # In a model for a chip, a hinge is level at a number close to 0, for which the biases make up.
    levels = [hinge.get("fill", 0.0) for hinge in hinges]
    carrier["biases"][0] = (carrier["biases"][0] + levels @ weights[first:]).tolist()
    moved, weights[first:] = weights[first:].size, 0
    carrier["weights"][0] = weights.tolist()

    if (run := file["run"]) and "start" in run["arrays"]:  # every network as --from gave it, end to end
        start = _floats(run["arrays"]["start"], file).copy()
        start[-moved:] = 0
        run |= {"numbers": {}, "arrays": {"start": start.tobytes()}}
    else:
        _drop_carrier(file, first)


def _is_hinge(feature: File) -> bool:
    return ("low" in feature) != ("high" in feature) and not feature.get("softness")


def _term(hinge: File, slopes: Floats) -> File:
    centre, scale = hinge.get("centre", 0.0), hinge.get("scale", 1.0)
    low, high = (centre + limit / scale for limit in (hinge.get("low", -FAR), hinge.get("high", FAR)))
    return {
        "source": hinge["source"],
        "centre": low if "low" in hinge else high,
        "low": low,
        "high": high,
        "slopes": (slopes * scale).tolist(),
    }


def _drop_carrier(file: File, kept: int) -> None:
    """And the features past those kept, unless further training has given either a use."""
    *networks, carrier = file["networks"]
    firsts = [_first_weights(network, file) for network in networks]
    idle = not np.any(carrier["weights"][0]) and np.abs(carrier["biases"][0]).max() < NEGLIGIBLE
    if not idle or any(weights[kept:].any() for weights in firsts):
        return
    for network, weights in zip(networks, firsts, strict=True):
        network["weights"][0] = weights[:kept].tolist()
        network["share"] /= 1 - TREND_SHARE
    file["scaling"]["scale"] = [scale * (1 - TREND_SHARE) for scale in file["scaling"]["scale"]]
    file["networks"], file["features"], file["layers"][0] = networks, file["features"][:kept], kept


def _first_weights(network: File, file: File) -> Floats:
    weights = network["weights"][0]
    weights = _floats(weights, file) if isinstance(weights, str) else np.array(weights, file["precision"])
    return weights.astype(float).reshape(len(file["features"]), -1)


def _floats(text: str, file: File) -> Floats:
    return np.frombuffer(b64decode(text), np.dtype(file["precision"]).newbyteorder("<"))
