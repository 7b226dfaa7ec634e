"""A vector type for Numba, and `@formula`, which turns plain arithmetic into vector instructions.

A formula runs once, at compile time, on `Lanes`; each operator it meets writes an instruction.
The vectors are LLVM's portable ones, so one text serves AVX-512, AVX2 and NEON.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8

INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):  # type: ignore[misc]
    """Numba's name for `count` floats in registers."""

    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def spread(builder: Any, scalar: Any, count: int) -> Any:
    """One LLVM value in every lane."""
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, count)(None))


def _operator(write: Callable[[Any, Any, Any], Any]) -> Callable[[Lanes, Operand], Lanes]:
    return lambda self, other: self.holding(write(self.builder, self.value, self.like(other).value))


@dataclass(frozen=True, eq=False)
class Lanes:
    """A vector while its code is being written. Python numbers take its precision."""

    builder: Any
    value: Any

    __add__ = __radd__ = _operator(lambda builder, a, b: builder.fadd(a, b))
    __mul__ = __rmul__ = _operator(lambda builder, a, b: builder.fmul(a, b))
    __sub__ = _operator(lambda builder, a, b: builder.fsub(a, b))
    __rsub__ = _operator(lambda builder, a, b: builder.fsub(b, a))
    __truediv__ = _operator(lambda builder, a, b: builder.fdiv(a, b))
    __rtruediv__ = _operator(lambda builder, a, b: builder.fdiv(b, a))
    __lt__ = _operator(lambda builder, a, b: builder.fcmp_ordered("<", a, b))
    __gt__ = _operator(lambda builder, a, b: builder.fcmp_ordered(">", a, b))
    equals = _operator(lambda builder, a, b: builder.fcmp_ordered("==", a, b))

    def __neg__(self) -> Lanes:
        return self.holding(self.builder.fneg(self.value))

    def __abs__(self) -> Lanes:
        return self.call("fabs")

    @property
    def count(self) -> int:
        return int(self.value.type.count)

    @property
    def bits(self) -> int:
        return 32 if self.value.type.element == ir.FloatType() else 64

    def holding(self, value: Any) -> Lanes:
        return Lanes(self.builder, value)

    def like(self, other: Operand) -> Lanes:
        return other if isinstance(other, Lanes) else self.holding(self.value.type([other] * self.count))

    def call(self, name: str, *others: Operand) -> Lanes:
        """One of LLVM's elementwise functions."""
        values = [self.value, *(self.like(other).value for other in others)]
        shape = ir.FunctionType(self.value.type, [self.value.type] * len(values))
        full_name = f"llvm.{name}.v{self.count}f{self.bits}"
        function = cgutils.get_or_insert_function(self.builder.module, shape, full_name)
        return self.holding(self.builder.call(function, values))


Operand = Lanes | float


def primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let kernels call write(context, builder, types, values); result gives its type from theirs."""
    return lambda write: _register(write, result, write)


def _register[Function: Callable[..., Any]](
    name: Function, result: Callable[..., Any], write: Callable[..., Any]
) -> Function:
    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = name
        prefer_literal = True

        def generic(self, kinds: tuple[Any, ...], _keywords: object) -> Any:
            return signature(result(*kinds), *kinds)

    def lower(context: Any, builder: Any, call: Any, values: tuple[Any, ...]) -> Any:
        # These loops are vectorised already and often short, so LLVM's unrolling would only add set-up.
        builder.function.attributes.add("optsize")
        return write(context, builder, call.args, values)

    infer_global(name, types.Function(Typing))
    lower_builtin(name, types.VarArg(types.Any))(lower)
    return name


def _vector_among(kinds: tuple[Any, ...]) -> Vector:
    return next(kind for kind in kinds if isinstance(kind, Vector))


def _vectors(context: Any, builder: Any, kinds: tuple[Any, ...], values: tuple[Any, ...]) -> list[Any]:
    """A call's arguments, with the scalars spread over the lanes."""
    vector = _vector_among(kinds)
    return [
        value
        if isinstance(kind, Vector)
        else spread(builder, context.cast(builder, value, kind, vector.dtype), vector.count)
        for kind, value in zip(kinds, values, strict=True)
    ]


def formula(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a function of Lanes. Scalar arguments are spread over the lanes."""
    answers = len(getattr(function.__annotations__["return"], "__args__", ()))

    def result(*kinds: Any) -> Any:
        return types.UniTuple(_vector_among(kinds), answers) if answers else _vector_among(kinds)

    def write(context: Any, builder: Any, kinds: tuple[Any, ...], values: tuple[Any, ...]) -> Any:
        answer = function(*(Lanes(builder, value) for value in _vectors(context, builder, kinds, values)))
        return cgutils.pack_array(builder, [part.value for part in answer]) if answers else answer.value

    return _register(function, result, write)


def where(condition: Lanes, chosen: Operand, otherwise: Operand) -> Lanes:
    model = chosen if isinstance(chosen, Lanes) else cast(Lanes, otherwise)
    values = model.like(chosen).value, model.like(otherwise).value
    return model.holding(model.builder.select(condition.value, *values))


@formula
def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return a.call("fmuladd", b, c)


@formula
def times(a: Lanes, b: Lanes) -> Lanes:
    return a * b


@formula
def plus(a: Lanes, b: Lanes) -> Lanes:
    return a + b


@formula
def over(a: Lanes, b: Lanes) -> Lanes:
    return a / b


@formula
def larger(a: Lanes, b: Lanes) -> Lanes:
    """The larger of the two, or a where it is NaN, so that divergence stays visible."""
    return where(a < b, b, a)


def clamp(x: Lanes, low: Operand, high: Operand) -> Lanes:
    raised = larger(x, low)
    return where(raised > high, high, raised)


def lane_numbers(x: Lanes) -> Lanes:
    return x.holding(x.value.type([float(lane) for lane in range(x.count)]))


@formula
def first_lanes(x: Lanes, count: Lanes, padding: Lanes) -> Lanes:
    """x in the first count lanes, and padding in the others."""
    return where(lane_numbers(x) < count, x, padding)


@formula
def with_lane(x: Lanes, lane: Lanes, value: Lanes) -> Lanes:
    return where(lane_numbers(x).equals(lane), value, x)


@primitive(lambda x, low, high: types.boolean)
def all_between(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """all_between(x, low, high): whether low ≤ x ≤ high in every lane. NaN is not."""
    x, low, high = _vectors(context, builder, kinds, values)
    inside = builder.and_(builder.fcmp_ordered("<=", low, x), builder.fcmp_ordered("<=", x, high))
    mask = ir.IntType(x.type.count)
    return builder.icmp_signed("==", builder.bitcast(inside, mask), mask(-1))


def _fold(x: Lanes, combine: Callable[[Lanes, Lanes], Lanes]) -> Lanes:
    """Combine all the lanes, leaving the answer in every one."""
    distance = x.count // 2
    while distance:
        partners = ir.VectorType(INT32, x.count)([lane ^ distance for lane in range(x.count)])
        x = combine(x, x.holding(x.builder.shuffle_vector(x.value, x.value, partners)))
        distance //= 2
    return x


@formula
def lane_sum(x: Lanes) -> Lanes:
    return _fold(x, plus)


@primitive(lambda x: x.dtype)
def total(_context: Any, builder: Any, _kinds: Any, values: Any) -> Any:
    """total(x): the sum of the lanes, as one number."""
    return builder.extract_element(_fold(Lanes(builder, values[0]), plus).value, INT32(0))


@formula
def lane_max(x: Lanes) -> Lanes:
    return _fold(x, larger)
