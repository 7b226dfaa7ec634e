"""Moving vectors between flat arrays and registers. Nothing here needs alignment."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from deltarule.engine.simd.compiler import BOUNDS_CHECKED
from deltarule.engine.simd.lanes import INT32, INT64, LANES, Vector, primitive, spread

Array = NDArray[Any]


class Memory:
    """An array while code is being written. It honours NUMBA_BOUNDSCHECK, as indexing does."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder = context, builder
        self.array = context.make_array(kind)(context, builder, value)
        self.element = context.get_data_type(kind.dtype)

    def pointer(self, at: Any, count: int = 1) -> Any:
        if BOUNDS_CHECKED:
            for index in (at, self.builder.add(at, INT64(count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, self.array.nitems)
        return self.builder.gep(self.array.data, [at], inbounds=True)

    def scalar(self, at: Any) -> Any:
        return self.builder.load(self.pointer(at))

    def load(self, at: Any, count: int = LANES) -> Any:
        shape = ir.VectorType(self.element, count)
        return self.builder.load(self.builder.bitcast(self.pointer(at, count), shape.as_pointer()), align=4)

    def store(self, at: Any, vector: Any) -> None:
        pointer = self.pointer(at, vector.type.count)
        self.builder.store(vector, self.builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    def load_first(self, at: Any, count: Any) -> Any:
        builder, shape = self.builder, ir.VectorType(self.element, LANES)
        count = builder.select(builder.icmp_signed("<", count, INT64(LANES)), count, INT64(LANES))
        self.pointer(builder.sub(builder.add(at, count), INT64(1)))  # for the bounds check
        limit = spread(builder, builder.trunc(count, INT32), LANES)
        mask = builder.icmp_signed("<", limit.type(list(range(LANES))), limit)
        values = [builder.bitcast(self.pointer(at), shape.as_pointer()), INT32(4), mask, shape(None)]
        call = ir.FunctionType(shape, [value.type for value in values])
        name = f"llvm.masked.load.v{LANES}{self.element.intrinsic_name}.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, call, name), values)


@primitive(lambda array, count=None: Vector(array.dtype, LANES * (count.literal_value if count else 1)))
def zeros(context: Any, _builder: Any, kinds: Any, _values: Any) -> Any:
    """zeros(array[, count]): a vector of the array's precision, or count of them end to end."""
    count = kinds[1].literal_value if len(kinds) > 1 else 1
    return ir.VectorType(context.get_data_type(kinds[0].dtype), LANES * count)(None)


@primitive(lambda array, at, like=None: like or Vector(array.dtype))
def load(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """load(array, at[, like]): the vector that starts at an index, as long as `like`."""
    count = kinds[2].count if len(kinds) > 2 else LANES
    return Memory(context, builder, kinds[0], values[0]).load(values[1], count)


@primitive(lambda array, at: array.dtype)
def item(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """item(array, at): array[at], without the test for a negative index."""
    return Memory(context, builder, kinds[0], values[0]).scalar(values[1])


@primitive(lambda array, at, vector: types.none)
def store(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """store(array, at, vector)"""
    Memory(context, builder, kinds[0], values[0]).store(values[1], values[2])
    return context.get_dummy_value()


@primitive(lambda array, at, count: Vector(array.dtype))
def load_first(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """load_first(array, at, count): up to count elements, then zeros. For arrays that have no padding."""
    return Memory(context, builder, kinds[0], values[0]).load_first(*values[1:])


@primitive(lambda address, length, like: like)
def array_at(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """array_at(address, length, like): a flat array that the caller keeps alive."""
    array = context.make_array(kinds[2])(context, builder, values[2])
    array.data, array.nitems = builder.inttoptr(values[0], array.data.type), values[1]
    array.shape = cgutils.pack_array(builder, [values[1]])
    return array._getvalue()


@primitive(lambda array, at, offsets, first: Vector(array.dtype))
def gather(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """gather(array, at, offsets, first): array[at + offsets[first + lane]] in each lane."""
    source, offsets = (Memory(context, builder, kinds[i], values[i]) for i in (0, 2))
    vector = ir.VectorType(source.element, LANES)(None)
    for lane in range(LANES):
        at = builder.add(values[1], offsets.scalar(builder.add(values[3], INT64(lane))))
        vector = builder.insert_element(vector, source.scalar(at), INT32(lane))
    return vector


@primitive(lambda array, start, stop, to_write: types.none)
def prefetch(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """prefetch(array, start, stop, to_write): start bringing a range to this core, even one past the end."""
    data, line = Memory(context, builder, kinds[0], values[0]).array.data, 512 // kinds[0].dtype.bitwidth
    with cgutils.for_range_slice(builder, values[1], values[2], INT64(line)) as (at, _):
        arguments = [builder.bitcast(builder.gep(data, [at]), cgutils.voidptr_t)]
        arguments += [INT32(int(kinds[3].literal_value)), INT32(3), INT32(1)]  # keep it close; it is data
        call = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, call, "llvm.prefetch.p0"), arguments)
    return context.get_dummy_value()


@primitive(lambda vector, array: Vector(array.dtype))
def convert(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """convert(vector, array): the vector in the array's precision."""
    change = builder.fpext if kinds[1].dtype.bitwidth > kinds[0].dtype.bitwidth else builder.fptrunc
    return change(values[0], ir.VectorType(context.get_data_type(kinds[1].dtype), LANES))
