"""Rewriting a model file of an earlier format as one of today's. No other code knows those formats."""

from base64 import b64decode
from typing import Any

import msgspec
import numpy as np

from deltarule.model.features import FAR

File = dict[str, Any]

TREND_SHARE = 1e-6  # of the network that held format 2's trend


def upgraded(text: bytes, version: int) -> bytes:
    file = msgspec.json.decode(text)
    for step in (_from_1, _from_2)[version - 1 :]:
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
    if not (file.get("device") or (run and "start" in run["arrays"])):  # those have a copy of every network
        _separate_trend(file)


def _separate_trend(file: File) -> None:
    """The trend was a last, linear network, which alone read some last features: hinges at the ranges' ends."""
    *networks, last = file["networks"]
    if last["share"] != TREND_SHARE or len(last["weights"]) != 1 or any(last["biases"][0]):
        return
    slopes = _first_weights(last, file) * TREND_SHARE * file["scaling"]["scale"]
    kept = int(slopes.any(axis=1).argmax())
    firsts = [_first_weights(network, file) for network in networks]
    if not kept or any(weights[kept:].any() for weights in firsts):  # its weights have been edited
        return
    file["trend"] = [
        {
            "source": hinge["source"],
            "centre": (centre := hinge.get("centre", 0.0)),
            "low": centre + hinge.get("low", -FAR) / (scale := hinge.get("scale", 1.0)),
            "high": centre + hinge.get("high", FAR) / scale,
            "slopes": (own * scale).tolist(),
        }
        for hinge, own in zip(file["features"][kept:], slopes[kept:], strict=True)
    ]
    for network, weights in zip(networks, firsts, strict=True):
        network["weights"][0] = weights[:kept].tolist()
        network["share"] /= 1 - TREND_SHARE
    file["scaling"]["scale"] = [scale * (1 - TREND_SHARE) for scale in file["scaling"]["scale"]]
    file["networks"], file["features"], file["layers"][0] = networks, file["features"][:kept], kept


def _first_weights(network: File, file: File) -> Any:
    weights = network["weights"][0]
    if isinstance(weights, str):
        weights = np.frombuffer(b64decode(weights), np.dtype(file["precision"]).newbyteorder("<"))
    return np.array(weights, file["precision"]).astype(float).reshape(len(file["features"]), -1)
