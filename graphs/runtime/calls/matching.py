"""Whether resident data fits where it is given. Nothing converts it, as that would be a copy."""

from collections.abc import Mapping

from kernelgraph.graphs.composites import Composite, WireType
from kernelgraph.graphs.diagnostics import DataError, NodeError, quoted
from kernelgraph.graphs.luts import LUT_ROW
from kernelgraph.graphs.runtime.calls.resident import Layout, Resident
from kernelgraph.graphs.runtime.contents import Contents, Holding
from kernelgraph.graphs.runtime.elements import array_type
from kernelgraph.graphs.runtime.job import require_known


def backend_for(given: Mapping[str, object], named: str | None) -> str | None:
    """That of the resident data, which must be the one that is named."""
    require_known(named)
    other = f"the backend that was asked for is {named}"
    for name, value in given.items():
        if not isinstance(value, Resident):
            continue
        if named is None:
            named, other = value.backend, f"{quoted(name)} is on {value.backend}"
        elif value.backend != named:
            raise DataError(
                f"{quoted(name)} is on the backend {value.backend}, and {other}; "
                "data moves between backends only by download()"
            )
    return named


def resident_contents(resident: Resident, wanted: Holding) -> Contents:
    layout, cell = _live_layout(resident), resident._cell
    if wanted.element is LUT_ROW:
        raise NodeError(f"a lookup table takes an array or a path, not a {layout}")
    if wanted.element:
        if layout.element is None:
            raise NodeError(f"it takes a Buffer of {wanted.element}, not a {layout}")
        _require_element(layout.element, wanted.element)
        if not len(resident):
            raise NodeError("it has no elements, and a buffer needs one at least")
    elif layout.element or layout.rank != wanted.rank:
        raise NodeError(f"it takes a {wanted.rank}D Texture, not a {layout}")
    elif wanted.format not in (None, layout.format):
        raise NodeError(
            f"it takes the format {wanted.format}, not {layout.format}; "
            f"make the Texture with format='{wanted.format}'"
        )
    return Contents.shaped(layout.footprint, cell)


def require_target(resident: Resident, wanted: Layout) -> None:
    """For data that an output is to be written into."""
    layout = _live_layout(resident)
    if layout.element and wanted.element:
        _require_element(layout.element, wanted.element)
    if layout.footprint != wanted.footprint:
        raise NodeError(f"it is a {wanted}, so it cannot be written into a {layout}")


def _live_layout(resident: Resident) -> Layout:
    if resident._key is None:
        raise NodeError(f"its {resident._layout} is released, and the data is gone")
    return resident._layout


def _require_element(held: WireType, wanted: WireType) -> None:
    if _spelled(held) == _spelled(wanted):
        return
    dtype = array_type(wanted)
    shape = ", ".join(["n", *map(str, dtype.shape)]) + "," * (not dtype.shape)
    raise NodeError(
        f"it holds {_spelled(wanted)}, and the Buffer holds {_spelled(held)}; make that from an "
        f"array of the shape ({shape}) and the dtype {dtype.base}"
    )


def _spelled(kind: WireType) -> str:
    """With a struct's fields in their order, and without its own name."""
    if isinstance(kind, Composite) and not kind.is_matrix:
        return "{" + "; ".join(f"{_spelled(field)} {name!r}" for name, field in kind.fields) + "}"
    return str(kind)
