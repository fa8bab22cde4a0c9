"""The values of a node that a user can edit. The canvas and the panels draw the same ones."""

from dataclasses import dataclass, replace
from typing import Any

from kernelgraph.app.editing.numbers import NO_LIMITS, Limits, nearest
from kernelgraph.graphs.datatypes import TYPES, Numbers, Scalar, natural_type, to_numbers
from kernelgraph.graphs.diagnostics import EditError, NodeError, quoted
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.model.groups import GROUP
from kernelgraph.graphs.nodekit.nodedef import NodeDef
from kernelgraph.graphs.nodekit.ports import Port
from kernelgraph.graphs.nodekit.settings import Setting, SettingKind


@dataclass(frozen=True)
class Field:
    node: str
    name: str
    kind: SettingKind
    # As a file spells it, right or wrong, with the default filled in.
    value: Any
    setting: Setting | None = None  # None for an input
    scalar: Scalar = Scalar.FLOAT
    # How many components a stated type has. With none stated, the value decides.
    size: int | None = None
    # A parameter's min and max, where a drag stops.
    bounds: tuple[Numbers, Numbers] = ((), ())

    @property
    def numbers(self) -> Numbers:
        """The components; none if the value is unset or is no number."""
        try:
            numbers = self.parsed if self.kind is SettingKind.COLOR else to_numbers(self.value)
        except NodeError:
            return ()
        return tuple(numbers or ()) * (self.size if self.size and len(numbers) == 1 else 1)

    @property
    def text(self) -> str:
        return "" if self.value is None else str(self.value)

    @property
    def parsed(self) -> Any:
        """A setting as its node gets it, or None if it is unset or wrong."""
        try:
            return self.setting.parse(self.value) if self.setting else None
        except NodeError:
            return None

    @property
    def options(self) -> dict[str, str | None]:
        """For a choice: the text of each entry, and its value."""
        assert self.setting is not None
        # A use of no group means nothing.
        can_be_unset = self.setting.default is None and self.name != GROUP
        unset: dict[str, str | None] = {"automatic": None} if can_be_unset else {}
        return unset | {choice: choice for choice in self.setting.choices}

    def limits(self, index: int) -> Limits:
        """Those of one component."""
        low, high = (
            (given * 4)[index] if given and index < 4 else otherwise
            for given, otherwise in zip(self.bounds, NO_LIMITS, strict=True)
        )
        return low, high

    def as_in(self, node: Node, definition: NodeDef) -> "Field | None":
        """This field of another version of its node, if that has it."""
        if self.setting is None:
            port = definition.inputs.get(self.name)
            return input_field(self.node, node, port) if port else None
        fields = setting_fields(self.node, node, definition)
        return next((field for field in fields if field.name == self.name), None)

    def with_component(self, index: int, typed: Numbers) -> Any:
        """The value after typing into one component. Several numbers replace them all."""
        if len(typed) == 1 and self.numbers:
            typed = (*self.numbers[:index], *typed, *self.numbers[index + 1 :])
        return as_value(typed)

    def applied(self, graph: Graph, value: Any) -> Graph:
        """The graph with this field changed. None returns it to its default."""
        node = graph.nodes[self.node]
        # Code is kept with its faults, as it passes through many while it is typed.
        if value is not None and self.kind is not SettingKind.CODE:
            self._require_valid(value)
        if self.setting is None:
            return graph.with_input(self.node, self.name, value)
        node = node.with_settings(**{self.name: value})
        return graph.with_nodes({self.node: _retyped(node) if self.name == "type" else node})

    def _require_valid(self, value: Any) -> None:
        try:
            if self.setting:
                self.setting.parse(value)
            if self.size:
                TYPES[self.scalar.value].sized(self.size).array(to_numbers(value))
        except NodeError as error:
            raise EditError(f"{quoted(self.name)} of node {quoted(self.node)}: {error}") from None


def as_value(numbers: Numbers) -> Any:
    return numbers[0] if len(numbers) == 1 else list(numbers)


def setting_fields(node_id: str, node: Node, definition: NodeDef) -> list[Field]:
    fields = {}
    for name, setting in definition.settings.items():
        value = node.settings.get(name, setting.default)
        whole = {SettingKind.FLAG: Scalar.BOOL, SettingKind.COUNTS: Scalar.INT}
        scalar, size = whole.get(setting.kind, Scalar.FLOAT), None
        if setting.kind is SettingKind.VALUE:
            stated = TYPES.get(str(node.settings.get("type")))
            scalar, size = (stated.scalar, stated.size) if stated else (_scalar_of(value), None)
        kind = SettingKind.VALUE if setting.kind is SettingKind.FLAG else setting.kind
        fields[name] = Field(node_id, name, kind, value, setting, scalar, size)
    if node.type == "parameter":
        bounds = fields["min"].numbers, fields["max"].numbers
        fields["default"] = replace(fields["default"], bounds=bounds)
    return list(fields.values())


def input_field(node_id: str, node: Node, port: Port) -> Field | None:
    """The constant at an input, unless it has a wire."""
    value = node.inputs.get(port.name, port.default and as_value(port.default))
    if isinstance(value, Wire):
        return None
    allowed = () if callable(port.accepts) else port.accepts.scalars
    scalar = _scalar_of(value)
    if allowed and scalar not in allowed:
        scalar = Scalar.INT if Scalar.INT in allowed and Scalar.FLOAT not in allowed else allowed[0]
    return Field(node_id, port.name, SettingKind.VALUE, value, scalar=scalar)


def _scalar_of(value: Any) -> Scalar:
    try:
        return natural_type(to_numbers(value)).scalar
    except NodeError:
        return Scalar.FLOAT


def _retyped(node: Node) -> Node:
    """The node with its value made to fit the type that it now states."""
    stated = TYPES.get(str(node.settings.get("type")))
    for name in ("value", "default"):
        try:
            numbers = to_numbers(node.settings.get(name))
        except NodeError:
            continue
        if stated:
            numbers = numbers if len(numbers) == 1 else (*numbers, 0, 0)[: stated.size]
            fitted = tuple(nearest(stated.scalar, number) for number in numbers)
            node = node.with_settings(**{name: as_value(fitted)})
    return node
