"""Integer vectors of a stated width for Numba kernels.

Numba widens all integer arithmetic to 64 bits, and LLVM narrows only some of it again. A value from `load`
keeps its array's type through + - * << >>, wraps as hardware does, and stays in vector registers across an
inner loop. LLVM splits it into whatever vectors the processor has, so the bits are the same everywhere.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numpy.typing import DTypeLike, NDArray

# As many as the registers hold: 32 of 512 bits, or else 16 of 256.
LANES = 256 if binding.get_host_cpu_features().get("avx512bw") else 64


def aligned_rows(shape: tuple[int, ...], columns: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeroed rows that start on cache lines, and go on for a vector past `columns`."""
    shape = (*shape, (math.ceil(columns / LANES) + 1) * LANES)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.vector = ir.VectorType(ir.IntType(dtype.bitwidth), LANES)
        super().__init__(f"Lanes({dtype})")


extending.register_model(_Lanes)(
    lambda manager, lanes: extending.models.PrimitiveModel(manager, lanes, lanes.vector)  # type: ignore[no-untyped-call]
)
# Numba's annotations lose an intrinsic's first argument.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def _convert(context: Any, builder: Any, value: Any, source: Any, target: _Lanes) -> Any:
    """Lanes of another width, or one integer repeated, as lanes of the target type."""
    if not isinstance(source, _Lanes):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(target.vector(None), scalar, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
    if source.dtype.bitwidth >= target.dtype.bitwidth:
        return builder.trunc(value, target.vector)
    return (builder.sext if source.dtype.signed else builder.zext)(value, target.vector)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, index = signature.args[:2]
    data = context.make_array(array)(context, builder, arguments[0]).data
    element = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
    return builder.bitcast(element, _Lanes(array.dtype).vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The LANES elements of a contiguous array from a flat index, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return _Lanes(array.dtype)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write lanes at a flat index, cut or extended to the array's type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = _convert(context, builder, arguments[2], lanes, _Lanes(array.dtype))
        builder.store(value, _address(context, builder, signature, arguments), align=1)

    return types.none(array, index, lanes), emit


@intrinsic
def lanes_of(_: Any, dtype: Any, value: Any) -> Any:
    """Lanes, or one integer repeated, as lanes of a NumPy integer type."""
    target = _Lanes(dtype.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _convert(context, builder, arguments[1], value, target)

    return target(dtype, value), emit


def _define(function: Callable[[Any, Any], Any], signed: str, unsigned: str) -> None:
    """An operator whose right side, lanes or an integer, takes the type of the lanes on its left."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            instruction = getattr(builder, signed if left.dtype.signed else unsigned)
            return instruction(arguments[0], _convert(context, builder, arguments[1], right, left))

        return left(left, right), emit

    extending.overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, _Lanes) else None)


_define(operator.add, "add", "add")
_define(operator.sub, "sub", "sub")
_define(operator.mul, "mul", "mul")
_define(operator.lshift, "shl", "shl")
_define(operator.rshift, "ashr", "lshr")
