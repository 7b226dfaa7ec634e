"""The matrix product, in which small tiles of the result are summed in registers, and the transpose."""

import itertools
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from deltarule.engine.simd.compiler import routine, spliced
from deltarule.engine.simd.lanes import INT32, INT64, LANES, Lanes, multiply_add, primitive, spread
from deltarule.engine.simd.memory import Memory

# The tallest and widest tile fills three quarters of the registers: 32 with AVX-512, 16 with AVX2.
TALL, WIDE = (8, 3) if LANES == 16 else (6, 2)
SHORT = 4
LONG = 8  # vectors in the tile for a single row, which has only its own sums to keep the processor busy
NARROW = LANES // 2  # columns, up to which `multiply_narrow` is the quicker
DEPTH = 256  # rows of b that a column of tiles shares while they are in cache


class Matrix(NamedTuple):
    """Element [i][j] is data[start + i * down + j * across]."""

    data: Any
    start: int
    down: int
    across: int


@spliced
def transposed(matrix: Matrix) -> Matrix:
    """A view: nothing moves."""
    return Matrix(matrix.data, matrix.start, matrix.across, matrix.down)


def _write_tile(builder: Any, matrices: Any, depth: Any, resume: Any, rows: int, vectors: int) -> None:
    def index(matrix: Any, i: Any, j: Any) -> Any:
        _, start, down, across = matrix
        return builder.add(builder.add(start, builder.mul(j, across)), builder.mul(i, down))

    c, a, b = matrices
    cells = [(r, v) for r in range(rows) for v in range(vectors)]
    places = {(r, v): index(c, INT64(r), INT64(v * LANES)) for r, v in cells}
    zero = ir.VectorType(c[0].element, LANES)(None)
    sums = {cell: cgutils.alloca_once_value(builder, zero) for cell in cells}
    with builder.if_then(resume):
        for cell in cells:
            builder.store(c[0].load(places[cell]), sums[cell])
    with cgutils.for_range(builder, depth) as loop:
        right = [Lanes(builder, b[0].load(index(b, loop.index, INT64(v * LANES)))) for v in range(vectors)]
        for r in range(rows):
            left = Lanes(builder, spread(builder, a[0].scalar(index(a, INT64(r), loop.index)), LANES))
            for v in range(vectors):
                total = multiply_add(left, right[v], Lanes(builder, builder.load(sums[r, v])))
                builder.store(total.value, sums[r, v])
    for cell in cells:
        c[0].store(places[cell], builder.load(sums[cell]))


@primitive(lambda *_: types.none)
def _tile(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """_tile(c, a, b, rows, depth, vectors, resume): c = a @ b, or c += a @ b, for one tile."""
    matrices = []
    for kind, value in zip(kinds[:3], values[:3], strict=True):
        data, *steps = cgutils.unpack_tuple(builder, value)
        matrices.append((Memory(context, builder, kind[0], data), *steps))
    rows, depth, vectors, resume = values[3:]
    done = builder.append_basic_block()
    choice = builder.switch(builder.add(builder.mul(rows, INT64(LONG)), vectors), done)
    shapes = [*itertools.product((TALL, SHORT, 2, 1), range(1, WIDE + 1)), (1, LONG)]
    for height, width in shapes if kinds[0][0].dtype.bitwidth == 32 else shapes[:-1:WIDE]:
        choice.add_case(INT64(height * LONG + width), case := builder.append_basic_block())
        builder.position_at_end(case)
        _write_tile(builder, matrices, depth, resume, height, width)
        builder.branch(done)
    builder.position_at_end(done)
    return context.get_dummy_value()


@routine
def multiply(c: Matrix, a: Matrix, b: Matrix, rows: int, depth: int, width: int) -> None:
    """c[rows, width] = a[rows, depth] @ b[depth, width]. Rows of b and c are whole vectors, side by side."""
    column = 0
    while column < width:
        left = (width - column) // LANES
        vectors = 2 if left == 4 else min(left, WIDE)  # 2 + 2 runs faster than 3 + 1
        if rows == 1 and left >= LONG:
            vectors = LONG
        if c.data.itemsize == 8:  # a vector of doubles takes two registers
            vectors = 1
        k = 0
        while k < depth:
            span = depth - k if depth - k < DEPTH + DEPTH // 2 else DEPTH
            row = 0
            while row < rows:
                height = TALL if rows - row >= TALL else SHORT if rows - row >= SHORT else min(2, rows - row)
                _tile(
                    Matrix(c.data, c.start + row * c.down + column, c.down, 1),
                    Matrix(a.data, a.start + row * a.down + k * a.across, a.down, a.across),
                    Matrix(b.data, b.start + k * b.down + column, b.down, 1),
                    height,
                    span,
                    vectors,
                    k > 0,
                )
                row += height
            k += span
        column += vectors * LANES


def _shuffle_square(builder: Any, square: list[Any], k: int) -> list[Any]:
    """Transpose. The cheapest shuffles are within blocks of 16 bytes (k numbers), or of whole blocks."""
    side = len(square)
    lanes, blocks = range(side), side // k

    def shuffled(pairs: list[tuple[Any, Any]], picks: list[int]) -> list[Any]:
        return [builder.shuffle_vector(a, b, ir.VectorType(INT32, side)(picks)) for a, b in pairs]

    groups = [square[i : i + k] for i in range(0, side, k)]
    zips = [[i // k * k + half + i % k // 2 + i % 2 * side for i in lanes] for half in (0, k // 2)]
    for _ in range(k.bit_length() - 1):  # transpose each square of k
        pairs = [list(zip(group[: k // 2], group[k // 2 :], strict=True)) for group in groups]
        groups = [
            [row for pair in each for picks in zips for row in shuffled([pair], picks)] for each in pairs
        ]
    groups = [list(column) for column in zip(*groups, strict=True)]
    unzips = [[(i // k * 2 + odd) * k + i % k for i in lanes] for odd in (0, 1)]
    for _ in range(blocks.bit_length() - 1):  # then the grid of those squares
        pairs = [list(zip(group[::2], group[1::2], strict=True)) for group in groups]
        groups = [[row for picks in unzips for row in shuffled(each, picks)] for each in pairs]
    return [row for rows in zip(*groups, strict=True) for row in rows]


@primitive(lambda *_: types.none)
def _transpose_square(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """_transpose_square(to, at, down, source, at, down, last, kept): one register wide, and as many tall."""
    target, source = (Memory(context, builder, kinds[i], values[i]) for i in (0, 3))
    (_, to, to_down, _, at, down, last, kept), side = values, LANES * 32 // kinds[3].dtype.bitwidth
    square = []
    for _ in range(side):
        square.append(source.load(builder.select(builder.icmp_signed("<", at, last), at, last), side))
        at = builder.add(at, down)
    limit = spread(builder, builder.trunc(kept, INT32), side)
    inside = builder.icmp_signed("<", limit.type(list(range(side))), limit)
    for row in _shuffle_square(builder, square, 128 // kinds[3].dtype.bitwidth):
        target.store(to, builder.select(inside, row, row.type(None)))
        to = builder.add(to, to_down)
    return context.get_dummy_value()


@routine
def transpose(to: Matrix, source: Matrix, rows: int, columns: int, length: int, repeat: bool) -> None:
    """to[columns, length] = source[rows, columns], transposed, then zeros or its last row repeated.

    It works in whole vectors, and so reads and writes a little further.
    """
    side = LANES if source.data.itemsize == 4 else LANES // 2
    j = 0
    while j < columns:
        last, i = source.start + (rows - 1) * source.down + j, (length - 1) & -side
        while i >= 0:  # backwards, so that rows of `to` need no padding
            at = source.start + i * source.down + j
            kept = side if repeat else rows - i
            _transpose_square(
                to.data, to.start + j * to.down + i, to.down, source.data, at, source.down, last, kept
            )
            i -= side
        j += side


@routine
def multiply_narrow(c: Matrix, a: Matrix, b: Matrix, rows: int, depth: int, count: int, scratch: Any) -> None:
    """As `multiply`, to the last bit, for a b with only count columns and an a whose columns lie whole.

    It finds bᵀ @ aᵀ, which fills the lanes. c must have room for rows up to the next whole vector.
    """
    row, length = 0, len(scratch) // NARROW
    turned = Matrix(scratch, 0, length, 1)
    while row < rows:
        some = min(length, rows - row)
        columns = Matrix(a.data, a.start + row, a.across, 1)
        multiply(turned, transposed(b), columns, count, depth, (some + LANES - 1) & -LANES)
        transpose(Matrix(c.data, c.start + row * c.down, c.down, 1), turned, count, some, LANES, False)
        row += length
