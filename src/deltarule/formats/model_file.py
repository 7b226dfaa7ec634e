"""The model file: versioned JSON, described in docs/formats.md."""

import itertools
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from deltarule.data.features import Feature, Features, Scaling
from deltarule.data.schema import Schema
from deltarule.engine.layout import Array
from deltarule.errors import ModelError
from deltarule.formats.atomic import replacing
from deltarule.network import Network
from deltarule.parts import Parts, Record, RunState
from deltarule.settings.training import METHODS, Plan, Training

VERSION = 1
LARGEST = 8 * 2**30  # bytes; more than the most parameters take

Precision = Literal["float32", "float64"]


@dataclass(frozen=True)
class _Header:
    format: Literal["deltarule"]
    version: Annotated[int, msgspec.Meta(ge=1)]


@dataclass(frozen=True)
class _Weights:
    weights: list[list[list[float]]]
    biases: list[list[float]]


@dataclass(frozen=True)
class _Run:
    fingerprint: str
    numbers: dict[str, Any]
    arrays: dict[str, bytes]  # little-endian, in the networks' precision


@dataclass(frozen=True)
class _File(_Header):
    layers: Annotated[list[Annotated[int, msgspec.Meta(ge=1)]], msgspec.Meta(min_length=2)]
    activation: Literal["sigmoid", "tanh", "relu", "silu"]
    output: Literal["linear", "logistic", "softmax"]
    bias: bool
    precision: Precision
    columns: Schema
    features: list[dict[str, Any]]
    scaling: dict[str, tuple[float, ...]]
    networks: Annotated[list[_Weights], msgspec.Meta(min_length=1)]
    training: Record | None
    run: _Run | None


def write(parts: Parts, path: str | os.PathLike[str]) -> None:
    if not all(np.isfinite(network.flat).all() for network in parts.networks):
        raise ModelError(f"{path} was not written: the weights are not all finite")
    first, state, plain = parts.networks[0], parts.state, Feature._field_defaults
    stored = np.dtype(first.precision).newbyteorder("<")
    arrays = {name: array.astype(stored).tobytes() for name, array in state.arrays.items()} if state else {}
    contents = _File(
        "deltarule",
        VERSION,
        list(first.sizes),
        first.activation,  # type: ignore[arg-type]
        first.output,  # type: ignore[arg-type]
        first.bias,
        first.precision,  # type: ignore[arg-type]
        parts.schema,
        [{k: v for k, v in feature._asdict().items() if v != plain.get(k)} for feature in parts.features],
        parts.scaling._asdict(),
        [_Weights([_short(m) for m in n.weights], [_short(b) for b in n.biases]) for n in parts.networks],
        parts.record,
        _Run(state.fingerprint, state.numbers, arrays) if state else None,
    )
    with replacing(path) as stream:
        stream.write(_laid_out(msgspec.to_builtins(contents), b"\n") + b"\n")


def _short(numbers: Array) -> Any:
    """As lists. Nine digits are enough to bring any float32 back."""
    if numbers.dtype == np.float64:
        return numbers.tolist()
    wide = numbers.astype(np.float64)
    factor = 10.0 ** (8 - np.floor(np.log10(np.abs(wide), where=wide != 0, out=np.zeros_like(wide))))
    return (np.round(wide * factor) / factor).tolist()


def _laid_out(value: Any, indent: bytes) -> bytes:
    """JSON with a line for each row of a matrix, each column and each feature."""
    inner, nested = indent + b" ", dict | list | tuple
    if isinstance(value, dict) and (indent == b"\n" or any(isinstance(v, nested) for v in value.values())):
        entries = [msgspec.json.encode(key) + b": " + _laid_out(item, inner) for key, item in value.items()]
        return b"{" + inner + (b"," + inner).join(entries) + indent + b"}"
    if isinstance(value, list | tuple) and value and isinstance(value[0], nested):
        return b"[" + inner + (b"," + inner).join(_laid_out(item, inner) for item in value) + indent + b"]"
    return msgspec.json.encode(value)


def read_text(path: str | os.PathLike[str]) -> bytes:
    """A model file's bytes, ours or the book's, without the mark that some editors put first."""
    try:
        if Path(path).stat().st_size > LARGEST:
            raise ModelError(f"{path} is too large to be a model")
        return Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error


def parse(text: bytes, path: str | os.PathLike[str]) -> Parts:
    try:
        version = msgspec.json.decode(text, type=_Header).version
        if version > VERSION:
            raise ModelError(
                f"{path} is in format {version}, newer than this deltarule's {VERSION}: upgrade it"
            )
        return _parts(msgspec.json.decode(text, type=_File))
    except (msgspec.MsgspecError, ValueError, TypeError, RecursionError, FloatingPointError) as error:
        raise ModelError(f"{path} is damaged, or is not a deltarule model: {error}") from error


def _parts(file: _File) -> Parts:
    schema, sizes = file.columns, file.layers
    features = Features(msgspec.convert([list(Feature(**entry)) for entry in file.features], list[Feature]))
    scaling = Scaling(**file.scaling)
    outputs = len(schema.classes or schema.targets) if schema.targets else 0
    columns = schema.inputs + schema.targets
    _require(len(features) == sizes[0], "its features do not match its first layer")
    _require({outputs, *map(len, scaling)} == {sizes[-1]}, "its targets do not match its last layer")
    _require((file.output == "softmax") == bool(schema.classes), "its outputs do not match its targets")
    _require(all(0 <= column.position < schema.width for column in columns), "a column is outside its table")
    _require(all(column.labels != () for column in columns), "a column has no labels")
    _require(all(scaling.scale), "a target's scale is 0")
    for feature in features:
        _require(0 <= feature.source < len(schema.inputs), "a feature has no column")
        _require(feature.low <= feature.high and feature.softness >= 0, "a feature's limits are reversed")
        labels = schema.inputs[feature.source].labels or ()
        _require(not feature.match or feature.centre in range(len(labels)), "a feature has no category")

    _require(
        all(abs(label) < 2**63 for label in schema.classes or () if isinstance(label, int)),
        "a class is too large",
    )
    if file.training:
        _check_record(file.training)

    stored = np.dtype(file.precision).newbyteorder("<")
    state = None
    if run := file.run:
        arrays = {name: np.frombuffer(data, stored) for name, data in run.arrays.items()}
        state = RunState(fingerprint=run.fingerprint, numbers=run.numbers, arrays=arrays)
    return Parts(
        schema, features, scaling, tuple(_network(file, n) for n in file.networks), file.training, state
    )


def _check_record(record: Record) -> None:
    plan, estimate = record.plan, record.estimate
    _require(plan.method in METHODS[1:], "its method is unknown")
    shared = {f.name for f in fields(Plan)} & {f.name for f in fields(Training)} - {"method"}
    for entry in fields(Training):
        if entry.name in shared and (value := getattr(plan, entry.name)):
            entry.metadata["check"](value)
    _require(
        plan.batch > 0 and 0 <= plan.square_memory < 1 and plan.averaging >= 0, "a setting is out of range"
    )
    known = ({"rows", "accuracy"}, {"rows", "rmse", "r2"})
    _require(not estimate or any(keys <= estimate.keys() for keys in known), "its estimate is incomplete")


def _network(file: _File, saved: _Weights) -> Network:
    matrices = [np.array([bias, *rows]) for bias, rows in zip(saved.biases, saved.weights, strict=True)]
    shapes = [(below + 1, above) for below, above in itertools.pairwise(file.layers)]
    _require([matrix.shape for matrix in matrices] == shapes, "its weights do not match its layers")
    network = Network(file.layers, file.activation, file.output, file.bias, file.precision)
    with np.errstate(over="raise"):
        network.unpack(np.concatenate([matrix.ravel() for matrix in matrices]))
    return network


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)
