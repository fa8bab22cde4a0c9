"""A random graph in the making: its nodes, its data, and the wires that the next node can take."""

import copy
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import random_values
from kernelgraph.graphs.compiler.check import Checked, check_node, parse_settings
from kernelgraph.graphs.composites import BUILT_IN_TYPES, Composite, WireType, find_type, is_link
from kernelgraph.graphs.datatypes import TYPES, Scalar, ValueType
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.nodekit.settings import SettingKind
from kernelgraph.nodes import LIBRARY

_SIDES = ((1, 2, 7, 33, 64, 257, 700), (1, 1, 2, 3, 5, 8, 13, 16, 17, 35), (1, 2, 3, 5, 6))
# The work grows with these, and most of them must be the same at every place.
_REACHES = {"sigma": 3, "spatial_sigma": 1, "radius": 4, "octaves": 3, "count": 4}


class Source(NamedTuple):
    wire: Wire
    type: WireType
    # Its sides; or the node that appends it; or None, if it is the same at every place.
    size: tuple[int, ...] | str | None


@dataclass
class Draft:
    random: object
    graph: Graph
    checked: Checked
    # The usual size of a buffer, an image and a volume.
    sizes: list
    sources: list
    given: dict
    # For each input and state, its wire.
    inputs: dict
    numbers: Iterator[int]
    # How many loops, groups and states are open.
    depth: int = 0

    @staticmethod
    def empty(random):
        inner = _fields(random, list(BUILT_IN_TYPES))
        structs = {"Inner": inner, "Outer": _fields(random, ["Inner"] * 6 + list(TYPES))}
        graph = Graph({}, "Random", structs=structs, groups={})
        sizes = [tuple(random.choices(sides, k=rank)) for rank, sides in enumerate(_SIDES, 1)]
        return Draft(
            random, graph, Checked(graph, LIBRARY, {}), sizes, [], {}, {}, itertools.count()
        )

    def copy(self):
        graph = replace(self.graph, nodes=dict(self.graph.nodes), groups=dict(self.graph.groups))
        checked = Checked(graph, LIBRARY, {}, dict(self.checked.nodes))
        lists = map(copy.copy, (self.sources, self.given, self.inputs))
        return Draft(self.random, graph, checked, self.sizes, *lists, self.numbers, self.depth)

    def chance(self, share):
        return self.random.random() < share

    def new_id(self, kind):
        # A first letter keeps the order of ids apart from that of the wires.
        return f"{self.random.choice('abcdef')}_{kind}_{next(self.numbers)}"

    def put(self, kind, size, settings=None, inputs=None, key=None, muted=False):
        """Adds a node, and gives its outputs. It raises NodeError unless the node is well typed."""
        key = key or self.new_id(kind)
        settings = {name: value for name, value in (settings or {}).items() if value is not None}
        inputs = {
            port: value.wire if isinstance(value, Source) else value
            for port, value in (inputs or {}).items()
            if value is not None
        }
        node = Node(kind, settings, inputs, muted=muted)
        self.checked.nodes[key] = check_node(self.checked, key, node)
        self.graph.nodes[key] = node
        return self.offer(key, size)

    def offer(self, key, size):
        outputs = self.checked.nodes[key].outputs
        found = {port: Source(Wire(key, port), kind, size) for port, kind in outputs.items()}
        self.sources += [each for each in found.values() if not is_link(each.type)]
        return found

    def through(self, kind, settings=None, **inputs):
        """The first output of a pointwise node."""
        size = size_among(inputs.values())
        return next(iter(self.put(kind, size, settings, inputs).values()))

    @contextmanager
    def inside(self):
        """The wires that are made in it end with it."""
        count, self.depth = len(self.sources), self.depth + 1
        yield
        del self.sources[count:]
        self.depth -= 1

    def any_size(self, rank=None):
        """Mostly that of a recent wire, so that nodes form chains."""
        sizes = [each.size for each in self.sources if each.size]
        sizes = [each for each in sizes if rank in (None, rank_of(each))]
        if sizes and self.chance(0.97 if self.depth else 0.85):
            return self.recent(sizes)
        return self.sizes[(rank or self.random.choice((1, 1, 2, 2, 2, 3))) - 1]

    def recent(self, items):
        return items[-1 - min(int(self.random.expovariate(0.5)), len(items) - 1)]

    def any_type(self, kinds=("struct", "matrix"), scalars=tuple(Scalar)):
        if kinds and (not scalars or self.chance(0.2)):
            names = [*self.graph.structs, *BUILT_IN_TYPES.keys() - TYPES.keys()]
            types = [find_type(name, self.graph.structs) for name in sorted(names)]
            kind = self.random.choice(kinds)
            return self.random.choice([each for each in types if each.kind == kind])
        scalar = self.random.choice([*scalars, *[Scalar.FLOAT] * 2 * (Scalar.FLOAT in scalars)])
        return ValueType(scalar, self.random.randint(1, 4))

    def any_wire(self, size):
        if not (own := [each for each in self.sources if each.size == size]):
            return self.new_input(size)
        return self.recent(own)

    def wire(self, kind, size):
        """One of exactly this type that varies over this size, converted if need be."""
        lead = self.any_wire(size)
        alike = [each for each in self.sources if each.size == size and each.type == kind]
        if alike and lead.type != kind and self.chance(0.4):
            return self.recent(alike)
        return self.converted(lead, kind)

    def converted(self, source, kind):
        if source.type == kind:
            return source
        if isinstance(kind, Composite):
            fields = {name: self.operand(field, source.size) for name, field in kind.fields[1:]}
            fields[kind.fields[0][0]] = self.converted(source, kind.fields[0][1])
            return self.put("make_struct", source.size, {"type": kind.name}, fields)["out"]
        if isinstance(source.type, Composite):
            fields = self.put("break_struct", source.size, None, {"value": source})
            return self.converted(self.random.choice(list(fields.values())), kind)
        if source.type.size != kind.size:
            pattern = "".join(self.random.choices("xyzw"[: source.type.size], k=kind.size))
            source = self.through("swizzle", {"pattern": pattern}, value=source)
        if source.type.scalar is Scalar.FLOAT and kind.scalar is not Scalar.FLOAT:
            if kind.scalar is Scalar.BOOL:
                return self.through("less", a=source, b=0.45)
            source = self.through("multiply", a=source, b=8)
        if source.type.scalar is not kind.scalar:
            source = self.through("convert", {"to": kind.scalar.value}, value=source)
        return source

    def operand(self, kind, size):
        """A wire, or something of that type that is the same at every place."""
        if isinstance(kind, Composite) or self.chance(0.6):
            return self.wire(kind, size)
        uniform = [each for each in self.sources if each.size is None and each.type == kind]
        if uniform and self.chance(0.7):
            return self.recent(uniform)
        return self.uniform(kind, lambda: random_values.numbers(self.random, kind))

    def uniform(self, kind, draw, form=None):
        form = form or self.random.choice(("typed", "typed", "typed", "constant", "parameter"))
        if form == "typed":
            return draw()
        if form == "constant":
            return self.through("constant", {"type": str(kind), "value": draw()})
        name = self.new_id("knob")
        if self.chance(0.5):
            self.given[name] = draw()
        return self.through("parameter", {"name": name, "type": str(kind), "default": draw()})

    def small(self, kind, most):
        def draw():
            is_whole = kind.scalar is not Scalar.FLOAT
            return (
                self.random.randint(0, most) if is_whole else self.random.randint(0, 4 * most) / 4
            )

        return self.uniform(kind, draw)

    def new_input(self, size, kind=None):
        """An image, a volume or a buffer, with its data."""
        if isinstance(size, str):
            raise NodeError("only an append node makes a wire of this length")
        name, kind = self.new_id("in"), kind or ("texture_input" if size[1:] else "buffer_input")
        settings = {**self.settings(kind, None), "name": name}
        if kind == "buffer_input":
            element = self.any_type()
            settings["type"] = str(element)
            self.given[name] = random_values.elements(self.random, element, math.prod(size))
        else:
            image_format = random_values.any_format(self.random)
            is_stated = image_format.scalar is not Scalar.FLOAT or self.chance(0.5)
            settings["format"] = str(image_format) if is_stated else None
            settings["dimensions"] = f"{len(size)}D"
            self.given[name] = random_values.pixels(self.random, image_format, size)
        data, extent = self.put(kind, size, settings).values()
        self.sources[-2:] = [extent._replace(size=None), data]
        self.inputs[name] = data
        return data

    def size_setting(self, size):
        """One of the ways to state it."""
        if not isinstance(size, tuple):
            return None
        names = [name for name, each in self.inputs.items() if each.size == size]
        if names and self.chance(0.4):
            return {"input": self.random.choice(names)}
        if self.chance(0.1):
            name, kind = self.new_id("sides"), ValueType(Scalar.INT, len(size))
            self.through("parameter", {"name": name, "type": str(kind), "default": list(size)})
            return {"parameter": name}
        return list(size)

    def settings(self, kind, size):
        found = {}
        for name, setting in LIBRARY[kind].knowing(self.graph.structs).settings.items():
            found[name] = random_values.setting_value(self.random, setting)
            if setting.kind is SettingKind.SIZE and self.chance(0.3):
                found[name] = self.size_setting(size)
        return found

    def add(self, kind, size, settings=None, inputs=None, makes=None, muted=False):
        """Adds any node. What is not given is drawn as its definition allows."""
        settings = {**self.settings(kind, size), **(settings or {})}
        settings = {name: value for name, value in settings.items() if value is not None}
        inputs, whole = dict(inputs or {}), LIBRARY[kind].knowing(self.graph.structs)
        parsed = parse_settings(whole, Node(kind, settings))
        # Ports that accept the same settle on one type.
        settled = {}
        while True:
            wired = {port: each.type for port, each in inputs.items() if isinstance(each, Source)}
            ports = whole.fitted(parsed, wired).inputs.values()
            if (port := next((each for each in ports if each.name not in inputs), None)) is None:
                break
            wanted = self._type_for(port.accepts_with(parsed), size, settled)
            is_scalar = getattr(wanted, "size", 0) == 1
            is_reach = is_scalar and (whole.category == "Filter" or port.name != "radius")
            if is_reach and port.name in _REACHES:
                inputs[port.name] = self.small(wanted, _REACHES[port.name])
            elif not wired or (port.default is None and not port.optional):
                inputs[port.name] = self.wire(wanted, size)
            else:
                is_given = self.chance(0.85 if len(ports) < 4 else 0.5)
                inputs[port.name] = self.operand(wanted, size) if is_given else None
            *earlier, latest = inputs.values()
            # One wire into two ports would hide which is which.
            is_repeated = isinstance(latest, Source) and latest in earlier
            if is_repeated and isinstance(size, tuple) and self.chance(0.6):
                inputs[port.name] = self.converted(self.new_input(size), wanted)
        return self.put(kind, makes or size, settings, inputs, muted=muted)

    def _type_for(self, accepts, size, settled):
        kinds = accepts.composites
        if kinds and isinstance(kinds[0], Composite):
            return kinds[0]
        lead = self.any_wire(size).type
        fits = lead.kind in kinds if isinstance(lead, Composite) else lead.scalar in accepts.scalars
        drawn = lead if fits and self.chance(0.7) else self.any_type(kinds, accepts.scalars)
        if not accepts.alone:
            drawn = settled.setdefault((accepts.scalars, kinds), drawn)
        if isinstance(drawn, Composite):
            return drawn
        if accepts.size or accepts.own_size:
            return drawn.sized(accepts.size or self.random.choice((drawn.size, 1, 2)))
        if "size" in settled and self.chance(0.2):
            return drawn.sized(1)
        return drawn.sized(settled.setdefault("size", drawn.size))


def rank_of(size):
    return 1 if isinstance(size, str) else len(size)


def size_among(values):
    return next((each.size for each in values if isinstance(each, Source) and each.size), None)


def _fields(random, types):
    return tuple((name, random.choice(types)) for name in "pqr"[: random.randint(1, 3)])
