"""Settings: the choices on a node that no wire can feed.

Each function here declares one, as the default of a keyword argument in a node definition.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

from kernelgraph.graphs.composites import BUILT_IN_TYPES, Spelling, WireType, find_type
from kernelgraph.graphs.datatypes import TYPES, Numbers, Size, to_numbers
from kernelgraph.graphs.diagnostics import NodeError, quoted, unknown
from kernelgraph.graphs.ir.resources import FixedSize, ParameterSize, ScaledSize, SizeRule
from kernelgraph.graphs.limits import MAX_CODE_LENGTH

MAX_KNOTS = 64
MAX_MATRIX_SIDE = 15
Points: TypeAlias = tuple[tuple[float, float], ...]
Stops: TypeAlias = tuple[tuple[float, Numbers], ...]
Rows: TypeAlias = tuple[tuple[float, ...], ...]
_Structs: TypeAlias = tuple[tuple[str, Spelling], ...]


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
    MATRIX = "matrix"
    COUNTS = "counts"
    FLAG = "flag"
    CODE = "code"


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
    # Whether its choices are types, to which each graph adds its own structs.
    names_type: bool = False
    # For a size: how many sides it usually has.
    rank: int = 2


def text(doc: str, default: str | None = None, on_node: bool = False) -> Any:
    return Setting(SettingKind.TEXT, doc, default, _text, on_node=on_node or default is not None)


def code(doc: str, default: str, parse: Callable[[str], Hashable]) -> Any:
    """Source text. The node gets what `parse` makes of it."""
    return Setting(SettingKind.CODE, doc, default, lambda given: parse(_code(given)))


def typed_code(doc: str, default: str, parse: Callable[[str, _Structs], Hashable]) -> Any:
    """Source text that can name the graph's structs."""

    def read(given: Any, structs: _Structs = ()) -> Hashable:
        return parse(_code(given), structs)

    return Setting(SettingKind.CODE, doc, default, read, names_type=True)


def file_path(doc: str, on_node: bool = True) -> Any:
    return Setting(SettingKind.PATH, doc, None, _text, on_node=on_node)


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


def size_rule(doc: str, rank: int = 2) -> Any:
    return Setting(SettingKind.SIZE, doc, None, _size, on_node=False, rank=rank)


def counts(doc: str) -> Any:
    """One to three whole numbers."""
    return Setting(SettingKind.COUNTS, doc, None, _counts, on_node=False)


def flag(doc: str, on_node: bool = True) -> Any:
    return Setting(SettingKind.FLAG, doc, False, _flag, on_node=on_node)


def type_name(doc: str, default: str | None, plain: bool = True) -> Any:
    """A matrix type or one of the graph's structs, and with `plain`, a scalar or vector type."""
    names = [name for name in BUILT_IN_TYPES if plain or name not in TYPES]
    return with_structs(
        Setting(SettingKind.CHOICE, doc, default, _text, (*names,), names_type=True), ()
    )


def with_structs(setting: Setting, structs: _Structs) -> Setting:
    if setting.kind is SettingKind.CODE:
        return replace(setting, parse=partial(setting.parse, structs=structs))  # type: ignore[call-arg]
    choices = (*sorted(name for name, _ in structs), *setting.choices)

    def parse(given: Any) -> WireType:
        found = find_type(_text(given), dict(structs))
        if given not in choices:
            raise NodeError(f"{found} is no struct or matrix")
        return found

    return replace(setting, parse=parse, choices=choices)


def curve(doc: str, default: list[list[float]] | None = None) -> Any:
    return Setting(SettingKind.CURVE, doc, default, _curve, on_node=default is not None)


def ramp(doc: str, default: list[list[Any]]) -> Any:
    return Setting(SettingKind.RAMP, doc, default, _ramp)


def number_rows(doc: str, default: list[list[float]]) -> Any:
    return Setting(SettingKind.MATRIX, doc, default, _rows, on_node=False)


def _text(given: Any) -> str:
    if not isinstance(given, str):
        raise NodeError(f"expected text in quotes, not {quoted(given)}")
    return given


def _code(given: Any) -> str:
    if (length := len(_text(given))) > MAX_CODE_LENGTH:
        raise NodeError(f"it has {length:,} characters, and the limit is {MAX_CODE_LENGTH:,}")
    return str(given)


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


def _rows(given: Any) -> Rows:
    if not isinstance(given, list | tuple) or not all(isinstance(r, list | tuple) for r in given):
        raise NodeError(f"expected a list of rows, such as [[1, 2], [3, 4]], not {quoted(given)}")
    for at, row in enumerate(given, 1):
        if len(row) != len(given[0]):
            raise NodeError(f"row {at} has {len(row)} number(s), but row 1 has {len(given[0])}")
        for number in row:
            if not _is_number(number):
                raise NodeError(f"row {at} has {quoted(number)}, which is no number within 1e30")
    height, width = len(given), len(given[0]) if given else 0
    if not (1 <= height <= MAX_MATRIX_SIDE and 1 <= width <= MAX_MATRIX_SIDE):
        raise NodeError(
            f"it has {height} row(s) and {width} column(s), but takes 1 to {MAX_MATRIX_SIDE}"
        )
    return tuple(tuple(map(float, row)) for row in given)


def _flag(given: Any) -> bool:
    if given not in (True, False):
        raise NodeError(f"expected true or false, not {quoted(given)}")
    return bool(given)


def _counts(given: Any) -> Size:
    sides = to_numbers(given)
    if len(sides) > 3 or not all(1 <= side < 2**31 and side == int(side) for side in sides):
        raise NodeError(f"expected one to three whole numbers from 1, not {quoted(given)}")
    return tuple(map(int, sides))


def _size(given: Any) -> SizeRule:
    match given:
        case int() | float() | [*_]:
            return FixedSize(_counts(given))
        case {"parameter": str(name), **rest} if not rest:
            return ParameterSize(name)
        case {"input": str(name), **rest} if rest.keys() <= {"scale"}:
            scale = to_numbers(rest.get("scale", 1))
            if len(scale) > 3 or not all(0 < factor < 2**31 for factor in scale):
                raise NodeError(
                    f"scale is one to three numbers above 0, not {quoted(rest['scale'])}"
                )
            return ScaledSize(name, scale[:1] if len(set(scale)) == 1 else scale)
    raise NodeError(
        'expected the sides, such as [640, 480], {"parameter": NAME} or '
        '{"input": NAME, "scale": FACTOR}, '
        f"not {quoted(given)}"
    )
