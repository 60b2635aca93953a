"""Short float32 vectors for numba kernels, which LLVM maps to the machine's SIMD registers.

Numba vectorises long loops only, and a renderer's are short: a triangle's row, a texel's channels. A lane count is
passed as a tuple of that length, which makes it part of a kernel's type. Offsets are flat and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from faceswap3d.kernels.compiler import intrinsic

Count = tuple[int, ...]

_FLOAT = ir.FloatType()


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.count))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of the first argument's element at the second argument."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [context.cast(builder, args[1], signature.args[1], types.intp)])


def _row_addresses(context: Any, builder: Any, signature: Any, args: Any, row: Any) -> list[Any]:
    """Of the first argument's rows, each of LLVM type `row`, that the second argument's lanes number."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    numbers = builder.fptosi(args[1], ir.VectorType(cgutils.int32_t, args[1].type.count))
    offsets = builder.mul(numbers, ir.Constant(numbers.type, [row.count] * numbers.type.count))
    starts = (builder.zext(offset, cgutils.intp_t) for offset in _unpack(builder, offsets))
    return [builder.bitcast(builder.gep(data, [start]), row.as_pointer()) for start in starts]


def _unpack(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, cgutils.int32_t(i)) for i in range(vector.type.count)]


def _transpose(builder: Any, vectors: list[Any]) -> list[Any]:
    """By shuffles, which LLVM lowers far better than it does single elements."""
    count, length = len(vectors), vectors[0].type.count

    def pick(a: Any, b: Any, picks: range) -> Any:
        return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(cgutils.int32_t, len(picks)), list(picks)))

    while len(vectors) > 1:  # Their number is a power of two.
        vectors = [pick(a, b, range(2 * a.type.count)) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    return [pick(vectors[0], vectors[0], range(first, count * length, length)) for first in range(length)]


def _accumulate(builder: Any, address: Any, added: Any) -> None:
    address = builder.bitcast(address, added.type.as_pointer())
    builder.store(builder.fadd(builder.load(address, align=4, typ=added.type), added), address, align=4)


def _widen(context: Any, builder: Any, value: Any, kind: Any, count: int) -> Any:
    """Lanes as they are, or a scalar in every lane."""
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(ir.VectorType(_FLOAT, count), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, types.float32), cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, count), None))


def _lanewise(kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The signature and code of an operation on any mix of lanes and scalars."""
    result = next(kind for kind in kinds if isinstance(kind, Lanes))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, value, kind, result.count) for value, kind in pairs))

    return result(*kinds), generate


@intrinsic
def get(typing: Any, array: Any, offset: Any) -> Any:
    """One element, without the cost of numba's negative indices."""
    return array.dtype(array, offset), lambda *call: call[1].load(_address(*call))


@intrinsic
def add_to(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Adds a scalar or lanes to a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        added = _widen(context, builder, args[2], value, getattr(value, "count", 1))
        _accumulate(builder, _address(context, builder, signature, args), added)

    return types.none(array, offset, value), generate


@intrinsic
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_FLOAT, len(count))
        address = builder.bitcast(_address(context, builder, signature, args), vector.as_pointer())
        return builder.load(address, align=4, typ=vector)

    return Lanes(len(count))(array, offset, count), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Writes a scalar or lanes to a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stored = _widen(context, builder, args[2], value, getattr(value, "count", 1))
        address = builder.bitcast(_address(context, builder, signature, args), stored.type.as_pointer())
        builder.store(stored, address, align=4)

    return types.none(array, offset, value), generate


@intrinsic
def get_rows(typing: Any, table: Any, rows: Any, count: Any) -> Any:
    """The columns, each as lanes, of the rows that lanes number in an (N, count) float32 or int32 table."""
    result = types.UniTuple(rows, len(count))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = ir.VectorType(context.get_value_type(table.dtype), len(count))
        addresses = _row_addresses(context, builder, signature, args, row)
        columns = _transpose(builder, [builder.load(address, align=4, typ=row) for address in addresses])
        if table.dtype == types.int32:
            columns = [builder.sitofp(column, args[1].type) for column in columns]
        return context.make_tuple(builder, result, columns)

    return result(table, rows, count), generate


@intrinsic
def add_to_rows(typing: Any, table: Any, rows: Any, columns: Any) -> Any:
    """Adds a tuple of 2 or 4 columns to the rows that lanes number in a float32 table. Rows may repeat."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        added = _transpose(builder, cgutils.unpack_tuple(builder, args[2]))
        for address, row in zip(_row_addresses(context, builder, signature, args, added[0].type), added, strict=True):
            _accumulate(builder, address, row)

    return types.none(table, rows, columns), generate


def _built_in(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = vectors[0].type
        signature, full_name = ir.FunctionType(kind, [kind] * len(vectors)), f"llvm.{name}.v{kind.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), vectors)

    return emit


@intrinsic
def floor(typing: Any, lanes: Any) -> Any:
    return _lanewise((lanes,), _built_in("floor"))


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the machine has it."""
    return _lanewise((a, b, c), _built_in("fmuladd"))


@intrinsic
def ramp(typing: Any, step: Any, count: Any) -> Any:
    """0, step, 2 step..."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        indices = ir.Constant(ir.VectorType(_FLOAT, len(count)), [float(i) for i in range(len(count))])
        return builder.fmul(indices, _widen(context, builder, args[0], step, len(count)))

    return Lanes(len(count))(step, count), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = _unpack(builder, args[0])
        while len(terms) > 1:
            terms = [*terms[2:], builder.fadd(terms[0], terms[1])]
        return terms[0]

    return types.float32(lanes), generate


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""
    return _lanewise((a, b, then, otherwise), lambda ir_, a, b, c, d: ir_.select(ir_.fcmp_ordered("<", a, b), c, d))


@intrinsic
def less_bits(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i is set when a < b in lane i."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(a.type.count)), ir.IntType(64))

    return types.int64(a, b), _lanewise((a, b), emit)[1]


def _choose(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


@intrinsic
def least(typing: Any, a: Any, b: Any) -> Any:
    """NaN gives b."""
    return _lanewise((a, b), _choose("<"))


@intrinsic
def most(typing: Any, a: Any, b: Any) -> Any:
    """NaN gives b."""
    return _lanewise((a, b), _choose(">"))


def _define(operation: Any, instruction: str) -> None:
    """Rounding stays exact, with no fused multiply-add: triangles that share an edge must agree on its sides."""

    @type_callable(operation)
    def result(context: Any) -> Any:
        return lambda a, b: next((kind for kind in (a, b) if isinstance(kind, Lanes)), None)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, emit = _lanewise(signature.args, getattr(ir.IRBuilder, instruction))
        return emit(context, builder, signature, args)

    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *kinds)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
