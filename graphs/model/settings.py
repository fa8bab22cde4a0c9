"""Settings: the choices on a node that no wire can feed.

Each function here declares one, as the default of a keyword argument in a node definition.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from kernelgraph.graphs.datatypes import Numbers, to_numbers
from kernelgraph.graphs.diagnostics import NodeError, quoted, unknown
from kernelgraph.graphs.ir.program import FixedSize, ParameterSize, ScaledSize, SizeRule


class SettingKind(Enum):
    TEXT = "text"
    PATH = "path"
    CHOICE = "choice"
    NUMBER = "number"
    VALUE = "value"
    COLOR = "color"
    SIZE = "size"


@dataclass(frozen=True)
class Setting:
    kind: SettingKind
    doc: str
    # As a file would spell it. None reaches the node as None.
    default: Any
    parse: Callable[[Any], Hashable]
    choices: tuple[str, ...] = ()


def text(doc: str, default: str | None = None) -> Any:
    return Setting(SettingKind.TEXT, doc, default, _text)


def file_path(doc: str) -> Any:
    return Setting(SettingKind.PATH, doc, None, _text)


def choice(doc: str, choices: Iterable[str], default: str | None = None) -> Any:
    options = tuple(choices)

    def parse(given: Any) -> str:
        if _text(given) not in options:
            raise NodeError(unknown("choice", given, options))
        return str(given)

    return Setting(SettingKind.CHOICE, doc, default, parse, options)


def limit(doc: str) -> Any:
    """A bound of a value: one number, or one for each component."""
    return Setting(SettingKind.NUMBER, doc, None, to_numbers)


def typed_value(doc: str) -> Any:
    """A constant of the type that the node's `type` setting names."""
    return Setting(SettingKind.VALUE, doc, 0, to_numbers)


def rgba(doc: str, default: list[float]) -> Any:
    return Setting(SettingKind.COLOR, doc, default, _rgba)


def size_rule(doc: str) -> Any:
    return Setting(SettingKind.SIZE, doc, None, _size)


def _text(given: Any) -> str:
    if not isinstance(given, str):
        raise NodeError(f"expected text in quotes, not {quoted(given)}")
    return given


def _rgba(given: Any) -> Numbers:
    numbers = to_numbers(given)
    if len(numbers) not in (3, 4):
        raise NodeError(f"expected [r, g, b] or [r, g, b, a], not {quoted(given)}")
    return (*numbers, 1)[:4]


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
