"""The parameters that may change from call to call with nothing to prepare anew."""

import struct
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from kernelgraph.graphs.datatypes import Array, Scalar, as_words, to_numbers
from kernelgraph.graphs.ir.expr import Form, postorder
from kernelgraph.graphs.ir.program import Uniform, UniformKey
from kernelgraph.graphs.runtime.binding import Binding, about_input

_CODES = {Scalar.FLOAT: "f", Scalar.INT: "i", Scalar.UINT: "I", Scalar.BOOL: "I"}
_REFUSALS = (struct.error, OverflowError, TypeError)
_PLAIN_NUMBERS = frozenset((float, int, bool, np.float32, np.float64, np.int32, np.int64))


def shaping_parameters(binding: Binding) -> set[object]:
    """Those that set a size, a radius, or how often kernels repeat."""
    program = binding.shader.plan.program
    roots = [*(each.radius for each in program.settled)]
    roots += (each.count for each in program.repeats.values())
    return {*binding.sizing, *(e.attr for e in postorder(roots) if e.op is Form.UNIFORM)}


class CallNumbers:
    """Packs their values into 32-bit words, one after another."""

    def __init__(self, uniforms: Sequence[Uniform]) -> None:
        self._uniforms = uniforms
        ends = list(accumulate(4 * each.type.size for each in uniforms))
        self.places = {
            each.key: slice(end - 4 * each.type.size, end)
            for each, end in zip(uniforms, ends, strict=True)
        }
        codes = ["=" + _CODES[each.type.scalar] * each.type.size for each in uniforms]
        self._packers = [struct.Struct(each).pack for each in codes]
        self._pack_all = struct.Struct("=" + "".join(each[1:] for each in codes)).pack
        self._are_scalars = all(
            each.type.size == 1 and each.type.scalar is not Scalar.BOOL for each in uniforms
        )

    def pack(self, values: Sequence[Any]) -> bytes:
        if self._are_scalars and _PLAIN_NUMBERS.issuperset(map(type, values)):
            try:
                return self._pack_all(*values)
            except _REFUSALS:
                pass
        return b"".join(map(self._packed, self._uniforms, self._packers, values))

    @staticmethod
    def _packed(uniform: Uniform, pack: Any, value: Any) -> bytes:
        parts = value if type(value) in (tuple, list) else (value,)
        takes = {bool} if uniform.type.scalar is Scalar.BOOL else _PLAIN_NUMBERS
        if takes.issuperset(map(type, parts)):
            try:
                return bytes(pack(*parts))
            except _REFUSALS:
                pass
        # All else that a parameter takes, and the reason for what it does not.
        with about_input(str(uniform.key)):
            return as_words(uniform.type.array(to_numbers(value))).tobytes()

    def unpack(self, packed: bytes) -> dict[UniformKey, Array]:
        values = {}
        for each in self._uniforms:
            words = np.frombuffer(packed[self.places[each.key]], np.uint32)
            is_bool = each.type.scalar is Scalar.BOOL
            values[each.key] = words != 0 if is_bool else words.view(each.type.scalar.dtype)
        return values
