"""Eight floats as one value inside compiled loops.

Numba vectorises only long inner loops, and the E-step's are a few classes long. These functions
spell the vector operations out in LLVM, which maps them to whatever the processor has. They work
only in compiled code, on contiguous arrays seen as rows of `LANES` floats, and check no index.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from qml.arrays import Floats

LANES = 8

# Compiled code calls an intrinsic without its first argument, which a type checker cannot know.
intrinsic: Any = extending.intrinsic

_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("Lanes")


@extending.register_model(_Lanes)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def aligned_zeros(n_rows: int) -> Floats:
    """A flat array of rows of lanes, none of which straddles two cache lines."""
    spare = np.zeros((n_rows + 1) * LANES)
    first = -spare.ctypes.data // spare.itemsize % LANES
    return spare[first : first + n_rows * LANES]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _shuffle(builder: Any, vector: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, LANES)(indices))


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """``load(array, row)``: that row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, lanes: Any) -> Any:
    """``store(array, row, lanes)``: overwrite that row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.int64, _LANES), generate


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """``spread(number)``: the number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    return _LANES(types.float64), generate


@intrinsic
def add_up(typing: Any, lanes: Any) -> Any:
    """``add_up(lanes)``: the sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for distance in (4, 2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, [n ^ distance for n in range(LANES)]))
        return builder.extract_element(sums, _INDEX(0))

    return types.float64(_LANES), generate


@intrinsic
def plus(typing: Any, first: Any, second: Any) -> Any:
    """``plus(first, second)``: the sum in each lane."""
    return _LANES(_LANES, _LANES), lambda context, builder, signature, pair: builder.fadd(*pair)


@intrinsic
def times(typing: Any, first: Any, second: Any) -> Any:
    """``times(first, second)``: the product in each lane."""
    return _LANES(_LANES, _LANES), lambda context, builder, signature, pair: builder.fmul(*pair)
