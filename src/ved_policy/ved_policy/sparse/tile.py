"""A matrix product that finds its rows through offsets, so nothing is gathered or scattered.

Numba vectorises loops but does not keep a block of sums in registers, which a product needs to
approach the processor's peak. So the innermost tile is spelt out in LLVM's portable vector types.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

ROWS = 6
_LINE = 16
# Six rows of this many sums fill most of the vector registers.
_MAX_LANES = 64 if binding.get_host_cpu_features().get("avx512f") else 16


def lanes_for(columns: int) -> int:
    """Return the tile width to use for a matrix whose width is a multiple of 16."""
    return next(lanes for lanes in (64, 32, 16) if lanes <= _MAX_LANES and columns % lanes == 0)


def _tile_of(lanes: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, a_rows, a_steps, b, b_steps, out, out_rows = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:7], arguments, strict=False)
        )
        first, count, depth, ahead = arguments[7:]
        vector, index = ir.VectorType(ir.FloatType(), lanes), first.type
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
        )

        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        prefetch = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.VoidType(), [pointer, *[word] * 3]),
            "llvm.prefetch.p0",
        )

        def at(array: Any, position: Any) -> Any:
            return builder.load(builder.gep(array, [position]))

        def vector_at(array: Any, position: Any) -> Any:
            return builder.bitcast(builder.gep(array, [position]), vector.as_pointer())

        def repeated(value: Any) -> Any:
            single = builder.insert_element(vector(ir.Undefined), value, word(0))
            return builder.shuffle_vector(single, single, ir.VectorType(word, lanes)(None))

        # Rows past the last repeat the first, and are not stored.
        rows = [builder.add(first, index(row)) for row in range(ROWS)]
        real = [builder.icmp_signed("<", row, count) for row in rows]
        starts = [
            builder.gep(a, [at(a_rows, builder.select(is_real, row, first))])
            for row, is_real in zip(rows, real, strict=True)
        ]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            step = at(a_steps, loop.index)
            right = builder.load(vector_at(b, at(b_steps, loop.index)), align=4)
            upcoming = builder.gep(
                b, [builder.add(ahead, builder.mul(loop.index, index(lanes // 2)))]
            )
            for line in range(0, lanes // 2, _LINE):
                address = builder.bitcast(builder.gep(upcoming, [index(line)]), pointer)
                # For reading, into the second-level cache, as data.
                builder.call(prefetch, [address, word(0), word(2), word(1)])
            for start, total in zip(starts, sums, strict=True):
                operands = [repeated(at(start, step)), right, builder.load(total)]
                builder.store(builder.call(multiply_add, operands), total)
        for row, is_real, total in zip(rows, real, sums, strict=True):
            with builder.if_then(is_real, likely=True):
                target = vector_at(out, at(out_rows, row))
                added = builder.fadd(builder.load(target, align=4), builder.load(total))
                builder.store(added, target, align=4)

    def tile(
        _: Any, a: Any, a_rows: Any, a_steps: Any, b: Any, b_steps: Any, out: Any, out_rows: Any,
        first: Any, count: Any, depth: Any, ahead: Any,
    ) -> Any:  # fmt: skip
        arrays = (a, a_rows, a_steps, b, b_steps, out, out_rows)
        return types.void(*arrays, *[types.intp] * 4), generate

    return intrinsic(tile)


_tile_16, _tile_32, _tile_64 = _tile_of(16), _tile_of(32), _tile_of(64)


@njit(cache=True, nogil=True)
def add_product(
    a: np.ndarray,
    a_rows: np.ndarray,
    a_steps: np.ndarray,
    b: np.ndarray,
    b_steps: np.ndarray,
    out: np.ndarray,
    out_rows: np.ndarray,
    lanes: int,
) -> None:
    """For each row i and each c below `lanes`, with no check of bounds, do:

        out[out_rows[i] + c] += sum(a[a_rows[i] + a_steps[j]] * b[b_steps[j] + c] for each j)

    `a`, `b` and `out` are contiguous float32, taken as flat. The others are int64.
    """
    count, depth = len(a_rows), len(a_steps)
    for first in range(0, count, ROWS):
        # With few rows, memory sets the pace. So each two tiles fetch what comes after this `b`.
        ahead = depth * lanes + first // ROWS % 2 * depth * lanes // 2
        if lanes == 64:
            _tile_64(a, a_rows, a_steps, b, b_steps, out, out_rows, first, count, depth, ahead)
        elif lanes == 32:
            _tile_32(a, a_rows, a_steps, b, b_steps, out, out_rows, first, count, depth, ahead)
        else:
            _tile_16(a, a_rows, a_steps, b, b_steps, out, out_rows, first, count, depth, ahead)
