"""Input ports: which types they accept, and how a node's inputs settle on theirs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from kernelgraph.graphs.composites import Composite, WireType
from kernelgraph.graphs.datatypes import Numbers, Scalar, ValueType, natural_type
from kernelgraph.graphs.diagnostics import NodeError, quoted

INTEGERS = (Scalar.INT, Scalar.UINT)
NUMBERS = (Scalar.FLOAT, *INTEGERS)
ANYTHING = (*NUMBERS, Scalar.BOOL)


@dataclass(frozen=True)
class Accepts:
    """The types of a port.

    A node's ports that accept the same `scalars` settle on one of them, and those with no `size`
    on one size, unless `own_size` sets a port apart. One that is `alone` heeds no other at all.
    """

    scalars: tuple[Scalar, ...]
    size: int | None = None
    own_size: bool = False
    # "struct" or "matrix" for any of that kind, or the one that it takes.
    composites: tuple[str | Composite, ...] = ()
    alone: bool = False

    @staticmethod
    def exactly(kind: WireType) -> "Accepts":
        if isinstance(kind, Composite):
            return Accepts((), own_size=True, composites=(kind,))
        return Accepts((kind.scalar,), kind.size)

    @staticmethod
    def link(kind: str) -> "Accepts":
        return Accepts((), own_size=True, composites=(kind,))

    def __str__(self) -> str:
        if not self.scalars:
            return " or ".join(f"a {kind}" for kind in self.composites)
        if self.composites:
            kinds = " or ".join(f"a {kind}" for kind in self.composites)
            return f"{replace(self, composites=())}, also {kinds}"
        if self.size is not None:
            return " or ".join(str(ValueType(scalar, self.size)) for scalar in self.scalars)
        if self.scalars == ANYTHING:
            return "any"
        return ", ".join(scalar.value for scalar in self.scalars) + " or a vector"


@dataclass(frozen=True)
class Port:
    name: str
    # A function where the settings decide, as a write's format does.
    accepts: Accepts | Callable[[Mapping[str, Any]], Accepts]
    default: Numbers | None
    optional: bool

    def accepts_with(self, settings: Mapping[str, Any]) -> Accepts:
        return self.accepts if isinstance(self.accepts, Accepts) else self.accepts(settings)


# Any value, at the type that it comes in.
AS_GIVEN = Accepts(ANYTHING, own_size=True, composites=("struct", "matrix"), alone=True)

# A wire's type, or a constant that has none yet.
Given: TypeAlias = ValueType | Composite | Numbers
_Plain: TypeAlias = ValueType | Numbers


def infer(accepts: Mapping[str, Accepts], given: Mapping[str, Given]) -> dict[str, WireType]:
    """The type at which the node takes each given input. It never loses data."""
    plain = {port: value for port, value in given.items() if not isinstance(value, Composite)}
    composites = {port: value for port, value in given.items() if isinstance(value, Composite)}
    _check_composites(accepts, given)
    types: dict[str, WireType] = {**composites, **_infer_plain(accepts, plain)}
    return {port: types[port] for port in given}


def _check_composites(accepts: Mapping[str, Accepts], given: Mapping[str, Given]) -> None:
    types = {
        port: natural_type(value) if isinstance(value, tuple) else value
        for port, value in given.items()
    }
    for port, kind in types.items():
        allowed = accepts[port]
        if isinstance(kind, Composite):
            fits = kind in allowed.composites or kind.kind in allowed.composites
            cure = "; a break_struct node gives its parts" if allowed.scalars else ""
            cure = f"; that wire only ends its {kind}" if kind.is_link else cure
        else:
            fits, cure = bool(allowed.scalars), "; a make_struct node makes one"
            cure = f"; wire it from a {port} node" if allowed == Accepts.link(port) else cure
        if not fits:
            takes = "numbers" if allowed == Accepts(ANYTHING) else allowed
            raise NodeError(f"input {quoted(port)} takes {takes}, but is given {kind}{cure}")
    alike = {
        p: kind for p, kind in types.items() if accepts[p].composites and not accepts[p].own_size
    }
    if len(set(alike.values())) > 1 and any(isinstance(k, Composite) for k in alike.values()):
        raise NodeError(f"{_describe(alike)}: they must be of one type")


def _infer_plain(
    accepts: Mapping[str, Accepts], given: Mapping[str, _Plain]
) -> dict[str, ValueType]:
    def company(port: str) -> tuple[tuple[Scalar, ...], str | None]:
        return accepts[port].scalars, port if accepts[port].alone else None

    groups: dict[tuple[tuple[Scalar, ...], str | None], dict[str, _Plain]] = {}
    for port, value in given.items():
        groups.setdefault(company(port), {})[port] = value
    scalars = {key: _common_scalar(key[0], group) for key, group in groups.items()}
    sizes = _sizes(accepts, given)
    return {port: ValueType(scalars[company(port)], sizes[port]) for port in given}


def _common_scalar(allowed: tuple[Scalar, ...], group: Mapping[str, _Plain]) -> Scalar:
    wires = {port: value for port, value in group.items() if isinstance(value, ValueType)}
    constants = {port: value for port, value in group.items() if isinstance(value, tuple)}
    for port, wire in wires.items():
        if not any(wire.scalar.widens_to(scalar) for scalar in allowed):
            needed = " or ".join(scalar.value for scalar in allowed)
            raise NodeError(
                f"input {quoted(port)} takes {needed} values, but its wire is {wire}; "
                "put a convert node between them"
            )
    wired = {wire.scalar for wire in wires.values()}
    if wired - {Scalar.BOOL} == set(INTEGERS) and Scalar.INT in allowed:
        raise NodeError(f"{_describe(wires)}: signed and unsigned do not mix; convert one of them")

    all_boolean = all(natural_type(value).scalar is Scalar.BOOL for value in constants.values())
    if Scalar.BOOL in allowed and wired <= {Scalar.BOOL} and all_boolean:
        return Scalar.BOOL
    beside = [scalar for scalar in NUMBERS if scalar in wired and scalar in allowed]
    candidates = [
        scalar for scalar in (*beside, *allowed) if all(wire.widens_to(scalar) for wire in wired)
    ]
    for scalar in candidates:
        if all(scalar.holds(number) for value in constants.values() for number in value):
            return scalar
    port, number = next(
        (port, number)
        for port, value in constants.items()
        for number in value
        if not candidates[0].holds(number)
    )
    raise NodeError(f"input {quoted(port)} takes {candidates[0].value}, which cannot hold {number}")


def _sizes(accepts: Mapping[str, Accepts], given: Mapping[str, _Plain]) -> dict[str, int]:
    types = {
        port: value if isinstance(value, ValueType) else natural_type(value)
        for port, value in given.items()
    }
    shared = [port for port in given if accepts[port].size is None and not accepts[port].own_size]
    vectors = {port: types[port] for port in shared if types[port].size > 1}
    common = {vector.size for vector in vectors.values()} or {1}
    if len(common) > 1:
        raise NodeError(
            f"{_describe(vectors)}: the sizes differ; match them with a swizzle or combine node"
        )
    sizes = dict.fromkeys(shared, min(common))
    for port in given:
        size = sizes.setdefault(port, accepts[port].size or types[port].size)
        if types[port].size not in (1, size):
            cure = "swizzle" if types[port].size > size else "combine"
            raise NodeError(
                f"input {quoted(port)} takes {accepts[port]}, but is given {types[port]}; "
                f"put a {cure} node before it"
            )
    return sizes


def _describe(types: Mapping[str, WireType]) -> str:
    return "input " + " and ".join(f"{quoted(port)} is {kind}" for port, kind in types.items())
