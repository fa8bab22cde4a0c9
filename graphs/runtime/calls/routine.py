"""A bound program that runs again and again, each time on other cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from kernelgraph.graphs.ir.resources import Resource, Role
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.calls.numbers import CallNumbers
from kernelgraph.graphs.runtime.cells import Cell
from kernelgraph.graphs.runtime.reference import NumpyRunner


@dataclass(frozen=True)
class Signature:
    """What the cells of a call stand for: first those that are given, then those that it makes."""

    # Its contents have only shapes.
    binding: Binding
    steps: int
    numbers: CallNumbers
    # None for one that is not in use. An input that is also among `made` is only read.
    given: tuple[Resource | None, ...]
    made: tuple[Resource, ...]

    @property
    def written(self) -> dict[int, Resource]:
        """By the index of its cell. Two outputs may be one resource."""
        results = {each.result for each in self.binding.shader.plan.program.outputs.values()}
        updated = results - {*self.made}
        given = {
            index: each
            for index, each in enumerate(self.given)
            if each and (each.role is not Role.INPUT or each in updated)
        }
        return given | dict(enumerate(self.made, len(self.given)))


class Routine(Protocol):
    """Use it in the tasks of its Memory."""

    def run(self, cells: Sequence[Cell], numbers: bytes) -> None:
        """Starts at frame 0. A device leaves a fault in the cells that were to be written."""

    def close(self) -> None: ...


class HostRoutine:
    def __init__(self, signature: Signature) -> None:
        self._signature, self._written = signature, signature.written

    def run(self, cells: Sequence[Cell], numbers: bytes) -> None:
        signature = self._signature
        binding = signature.binding
        lent = {
            resource: cell.held().reshape(binding.footprints[resource].shape)
            for resource, cell in zip(signature.given, cells, strict=False)
            if resource and resource.role is Role.INPUT
        }
        values = {**binding.values, **signature.numbers.unpack(numbers)}
        runner = NumpyRunner(replace(binding, values=values), lent, is_lent=True)
        runner.step(signature.steps)
        taken = set()
        for index, resource in self._written.items():
            array = runner.array(resource).reshape(binding.footprints[resource].flat.shape)
            cells[index].storage = (
                array.copy() if resource in taken else np.ascontiguousarray(array)
            )
            taken.add(resource)

    def close(self) -> None:
        """It holds nothing."""
