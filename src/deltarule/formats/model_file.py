"""The model file: versioned JSON, described in docs/formats.md."""

import itertools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
import numpy as np

from deltarule.data.kinds import AnyDerived
from deltarule.data.kinds.strays import without_cells
from deltarule.data.schema import Schema
from deltarule.engine.layout import Array
from deltarule.errors import ModelError, UsageError
from deltarule.formats.atomic import replacing
from deltarule.formats.overwriting import check_model_path
from deltarule.formats.upgrade import upgraded
from deltarule.model.arithmetic.device import Device
from deltarule.model.background import Background
from deltarule.model.description import describe
from deltarule.model.ensemble import Fallback
from deltarule.model.features import Feature, Features, Scaling
from deltarule.model.intervals import Intervals
from deltarule.model.network import Network
from deltarule.model.ranges import Range
from deltarule.model.record import Record, RunState
from deltarule.model.trained import Trained
from deltarule.model.trend import Term, Trend
from deltarule.settings.training import METHODS, Plan, Training

VERSION = 4
READABLE = 100_000  # weights in a matrix; a larger one is written as its bytes, which is many times quicker
LARGEST = 8 * 2**30  # bytes; more than the most parameters take

_DAMAGE = (
    msgspec.MsgspecError,
    ModelError,
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    AttributeError,
    RecursionError,
)

# A file's name may hold bytes that are not UTF-8, which JSON cannot. It never holds a NUL.
_STRAY, _ESCAPED = re.compile("[\ud800-\udfff]"), re.compile("\0(d[89a-f][0-9a-f]{2})")

Activation = Literal["sigmoid", "tanh", "relu", "silu", "identity"]
Link = Literal["linear", "logistic", "softmax", "exp"]
Precision = Literal["float32", "float64"]


@dataclass(frozen=True)
class _Header:
    format: Literal["deltarule"]
    version: Annotated[int, msgspec.Meta(ge=1)]


@dataclass(frozen=True)
class _Weights:
    weights: list[list[list[float]] | bytes]
    biases: list[list[float]]
    share: float
    activation: Activation
    output: Link


@dataclass(frozen=True)
class _Run:
    fingerprint: str
    numbers: dict[str, Any]
    arrays: dict[str, bytes]  # little-endian floats
    doubles: list[str]  # the names of those in float64
    overlap: bool = False


@dataclass(frozen=True)
class _File(_Header):
    layers: Annotated[list[Annotated[int, msgspec.Meta(ge=1)]], msgspec.Meta(min_length=2)]
    activation: Activation
    output: Link
    bias: bool
    precision: Precision
    columns: Schema
    features: list[dict[str, Any]]
    scaling: dict[str, Any]
    networks: Annotated[list[_Weights], msgspec.Meta(min_length=1)]
    training: Record | None
    run: _Run | None
    derived: tuple[AnyDerived, ...] = ()
    ranges: tuple[Range | None, ...] = ()
    class_counts: tuple[int, ...] = ()
    intervals: Intervals | None = None
    background: Background | None = None
    device: Device | None = None
    trend: tuple[dict[str, Any], ...] = ()
    fallback: Fallback | None = None


def write(model: Trained, path: str | os.PathLike[str]) -> None:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"path must be a path, not {type(path).__name__}")
    check_model_path(path)
    if not all(np.isfinite(network.flat).all() for network in model.networks):
        raise ModelError(f"{path} was not written: the weights are not all finite")
    first, state, plain = model.networks[0], model.state, Feature._field_defaults
    contents = _File(
        "deltarule",
        VERSION,
        list(first.sizes),
        first.activation,  # type: ignore[arg-type]
        first.output,  # type: ignore[arg-type]
        first.bias,
        first.precision,  # type: ignore[arg-type]
        model.schema,
        [{k: v for k, v in feature._asdict().items() if v != plain.get(k)} for feature in model.features],
        model.scaling._asdict(),
        list(map(_saved, model.networks, model.shares, strict=True)),
        model.record and _with_text(model.record, lambda text: _STRAY.sub(_escape, without_cells(text))),
        _saved_run(state) if state else None,
        model.derived,
        model.ranges,
        model.class_counts,
        model.intervals,
        model.background,
        model.device,
        tuple(term._asdict() for term in model.trend),
        model.fallback,
    )
    with replacing(path) as stream:
        stream.write(_laid_out(msgspec.to_builtins(contents), b"\n") + b"\n")


def _with_text(record: Record, change: Callable[[str], str]) -> Record:
    options = {
        name: change(value) if isinstance(value, str) else value for name, value in record.options.items()
    }
    return replace(record, data=change(record.data), options=options, notes=list(map(change, record.notes)))


def _escape(stray: re.Match[str]) -> str:
    return f"\0{ord(stray[0]):x}"


def _unescape(escaped: re.Match[str]) -> str:
    return chr(int(escaped[1], 16))


def _saved(network: Network, share: float) -> _Weights:
    functions: Any = network.activation, network.output
    stored = _stored(network.precision)
    weights = [
        _short(each) if each.size <= READABLE else each.astype(stored).tobytes() for each in network.weights
    ]
    return _Weights(weights, list(map(_short, network.biases)), share, *functions)


def _saved_run(state: RunState) -> _Run:
    arrays = {name: array.astype(_stored(array.dtype.name)).tobytes() for name, array in state.arrays.items()}
    doubles = [name for name, array in state.arrays.items() if array.dtype == np.float64]
    return _Run(state.fingerprint, state.numbers, arrays, doubles, state.overlap)


def _stored(precision: str) -> np.dtype[Any]:
    return np.dtype(precision).newbyteorder("<")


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


def parse(text: bytes, path: str | os.PathLike[str]) -> Trained:
    try:
        version = msgspec.json.decode(text, type=_Header).version
        if version <= VERSION:
            text = text if version == VERSION else upgraded(text, version)
            model = _model(msgspec.json.decode(text, type=_File))
            describe(model)  # which reads all of the estimates
            return model
    except _DAMAGE as error:
        raise ModelError(f"{path} is damaged, or is not a deltarule model: {error}") from error
    raise ModelError(f"{path} is in format {version}, newer than this deltarule's {VERSION}: upgrade it")


def _model(file: _File) -> Trained:
    schema, sizes = file.columns, file.layers
    features = Features(msgspec.convert([list(Feature(**entry)) for entry in file.features], list[Feature]))
    scaling = msgspec.convert(list(Scaling(**file.scaling)), Scaling)
    record = file.training and _with_text(file.training, lambda text: _ESCAPED.sub(_unescape, text))
    if record:
        _check_plan(record.plan)

    state = None
    if run := file.run:
        arrays = {
            name: np.frombuffer(data, "<f8" if name in run.doubles else "<f4")
            for name, data in run.arrays.items()
        }
        state = RunState(fingerprint=run.fingerprint, numbers=run.numbers, arrays=arrays, overlap=run.overlap)
    networks = tuple(_network(file, saved) for saved in file.networks)
    _require(list(networks[0].sizes) == sizes, "its weights do not match its layers")
    return Trained(
        schema,
        features,
        scaling,
        networks,
        shares=tuple(saved.share for saved in file.networks),
        derived=file.derived,
        trend=Trend(msgspec.convert([list(Term(**entry)) for entry in file.trend], list[Term])),
        fallback=file.fallback,
        ranges=file.ranges,
        class_counts=file.class_counts,
        record=record,
        state=state,
        intervals=file.intervals,
        background=file.background,
        device=file.device,
    )


def _check_plan(plan: Plan) -> None:
    _require(plan.method in (*METHODS[1:], "lbfgs", "ridge"), "its method is unknown")
    _require(plan.link in ("", *get_args(Link)), "its output is unknown")
    _require(plan.activation in get_args(Activation), "its activation is unknown")
    shared = {f.name for f in fields(Plan)} & {f.name for f in fields(Training)} - {"method"}
    for entry in fields(Training):
        if (
            entry.name in shared
            and (value := getattr(plan, entry.name))
            and entry.name not in ("activation", "momentum")
        ):
            entry.metadata["check"](value)
    _require(
        plan.batch > 0 and 0 <= plan.momentum <= 1 and 0 <= plan.square_memory < 1 and plan.folds >= 0,
        "a setting is out of range",
    )


def _network(file: _File, saved: _Weights) -> Network:
    matrices = []
    for bias, rows in zip(saved.biases, saved.weights, strict=True):
        if isinstance(rows, bytes):
            matrices.append(
                np.append(bias, np.frombuffer(rows, _stored(file.precision))).reshape(-1, len(bias))
            )
            _require(bool(np.isfinite(matrices[-1]).all()), "its weights are not all finite")
        else:
            matrices.append(np.array([bias, *rows]))
    sizes = [file.layers[0], *map(len, saved.biases)]
    shapes = [(below + 1, above) for below, above in itertools.pairwise(sizes)]
    _require(
        [m.shape for m in matrices] == shapes != [] and all(sizes), "its weights do not match its layers"
    )
    network = Network(sizes, saved.activation, saved.output, file.bias, file.precision)
    with np.errstate(over="raise"):
        network.unpack(np.concatenate([matrix.ravel() for matrix in matrices]))
    return network


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)
