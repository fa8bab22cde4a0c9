"""Settings: the choices on a node that no wire can feed.

Each function here declares one, as the default of a keyword argument in a node definition.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import Any, TypeAlias

from kernelgraph.graphs.datatypes import Numbers, to_numbers
from kernelgraph.graphs.diagnostics import NodeError, quoted, unknown
from kernelgraph.graphs.ir.program import FixedSize, ParameterSize, ScaledSize, SizeRule

MAX_KNOTS = 64
Points: TypeAlias = tuple[tuple[float, float], ...]
Stops: TypeAlias = tuple[tuple[float, Numbers], ...]


class SettingKind(Enum):
    TEXT = "text"
    PATH = "path"
    CHOICE = "choice"
    NUMBER = "number"
    VALUE = "value"
    COLOR = "color"
    SIZE = "size"
    CURVE = "curve"
    RAMP = "ramp"


@dataclass(frozen=True)
class Setting:
    kind: SettingKind
    doc: str
    # As a file would spell it. None reaches the node as None.
    default: Any
    parse: Callable[[Any], Hashable]
    choices: tuple[str, ...] = ()
    # Whether the editor shows it on the node itself, and not only in the inspector.
    on_node: bool = True


def text(doc: str, default: str | None = None) -> Any:
    return Setting(SettingKind.TEXT, doc, default, _text, on_node=default is not None)


def file_path(doc: str) -> Any:
    return Setting(SettingKind.PATH, doc, None, _text)


def choice(
    doc: str, choices: Iterable[str], default: str | None = None, on_node: bool = True
) -> Any:
    options = tuple(choices)

    def parse(given: Any) -> str:
        if _text(given) not in options:
            raise NodeError(unknown("choice", given, options))
        return str(given)

    return Setting(SettingKind.CHOICE, doc, default, parse, options, on_node)


def limit(doc: str) -> Any:
    """A bound of a value: one number, or one for each component."""
    return Setting(SettingKind.NUMBER, doc, None, to_numbers, on_node=False)


def typed_value(doc: str) -> Any:
    """A constant of the type that the node's `type` setting names."""
    return Setting(SettingKind.VALUE, doc, 0, to_numbers)


def rgba(doc: str, default: list[float]) -> Any:
    return Setting(SettingKind.COLOR, doc, default, _rgba)


def size_rule(doc: str) -> Any:
    return Setting(SettingKind.SIZE, doc, None, _size, on_node=False)


def curve(doc: str, default: list[list[float]] | None = None) -> Any:
    return Setting(SettingKind.CURVE, doc, default, _curve, on_node=default is not None)


def ramp(doc: str, default: list[list[Any]]) -> Any:
    return Setting(SettingKind.RAMP, doc, default, _ramp)


def _text(given: Any) -> str:
    if not isinstance(given, str):
        raise NodeError(f"expected text in quotes, not {quoted(given)}")
    return given


def _rgba(given: Any) -> Numbers:
    numbers = to_numbers(given)
    if len(numbers) not in (3, 4):
        raise NodeError(f"expected [r, g, b] or [r, g, b, a], not {quoted(given)}")
    return (*numbers, 1)[:4]


def _pairs(given: Any, least: int, spelling: str) -> list[tuple[float, Any]]:
    """Pairs that begin with a position, in its order."""
    if not isinstance(given, list | tuple) or not least <= len(given) <= MAX_KNOTS:
        raise NodeError(f"expected a list of {least} to {MAX_KNOTS} {spelling}")
    for pair in given:
        if not (isinstance(pair, list | tuple) and len(pair) == 2 and _is_number(pair[0])):
            raise NodeError(f"expected {spelling}, not {quoted(pair)}")
    return sorted(((float(position), rest) for position, rest in given), key=lambda pair: pair[0])


def _is_number(given: Any) -> bool:
    return isinstance(given, int | float) and abs(given) <= 1e30


def _curve(given: Any) -> Points:
    points = _pairs(given, 2, "[x, y]")
    for point in points:
        if not _is_number(point[1]):
            raise NodeError(f"expected [x, y], not {quoted(list(point))}")
    for (x, _), (next_x, _) in pairwise(points):
        if next_x - x < 1e-30:
            raise NodeError(f"two points have the same x, {x:g}")
    return tuple((x, float(y)) for x, y in points)


def _ramp(given: Any) -> Stops:
    return tuple((at, _rgba(color)) for at, color in _pairs(given, 1, "[position, [r, g, b, a]]"))


def _size(given: Any) -> SizeRule:
    match given:
        case [int() | float() as width, int() | float() as height]:
            if not all(1 <= side < 2**31 and side == int(side) for side in (width, height)):
                raise NodeError(f"width and height are whole numbers from 1, not {quoted(given)}")
            return FixedSize((int(width), int(height)))
        case {"parameter": str(name), **rest} if not rest:
            return ParameterSize(name)
        case {"input": str(name), **rest} if rest.keys() <= {"scale"}:
            scale = to_numbers(rest.get("scale", 1))
            if len(scale) > 2 or not all(0 < factor < 2**31 for factor in scale):
                raise NodeError(f"scale is one or two numbers above 0, not {quoted(rest['scale'])}")
            return ScaledSize(name, (scale[0], scale[-1]))
    raise NodeError(
        'expected [width, height], {"parameter": NAME} or {"input": NAME, "scale": FACTOR}, '
        f"not {quoted(given)}"
    )
