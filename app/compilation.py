"""From a graph and its data to a Binding: the path that the API, CLI and editor share."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from kernelgraph.app.datafiles import load_contents
from kernelgraph.app.examples import data_file
from kernelgraph.graphs.compiler.doubling import ZERO
from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.compiler.options import Options, Watch
from kernelgraph.graphs.compiler.pipeline import build_shader, check_without_data
from kernelgraph.graphs.datatypes import TYPES, Array, Scalar, to_numbers
from kernelgraph.graphs.diagnostics import (
    DataError,
    Diagnostic,
    FileError,
    GraphError,
    NodeError,
    unknown,
)
from kernelgraph.graphs.ir.program import Program, UniformKey
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.model.graph import Graph
from kernelgraph.graphs.nodekit.nodedef import Library
from kernelgraph.graphs.runtime.binding import Binding, about_input, bind, holding, parameter_values
from kernelgraph.graphs.runtime.budget import require_room_for_files
from kernelgraph.graphs.runtime.calls.matching import resident_contents
from kernelgraph.graphs.runtime.calls.resident import Resident
from kernelgraph.graphs.runtime.contents import Contents, Holding, to_contents
from kernelgraph.nodes import LIBRARY

Loader = Callable[[Path, Holding], Contents]
Values = Mapping[UniformKey, Array]
_KEPT_RADII = 32


class Compilation:
    """A graph's shader, and its variants for keywords, for integer data and for radii."""

    def __init__(
        self,
        graph: Graph,
        live: bool = False,
        library: Library = LIBRARY,
        watch: Watch | None = None,
    ) -> None:
        self.graph = graph
        self.checked = check_without_data(graph, library)
        self.shader = build_shader(self.checked, Options(live, watch=watch))
        self._live, self._watch = live, watch
        program = self.shader.plan.program
        self._assumed = {name: source.scalar for name, source in program.inputs.items()}
        self._variants = {_key(program.keywords, self._assumed): [self.shader]}

    def __reduce__(self) -> tuple[type, tuple[Graph, bool]]:
        return Compilation, (self.graph, self._live)

    def exported(self, settings: Mapping[str, object]) -> Shader:
        """With these keywords, for every radius, and with these parameter values in its header."""
        keywords, values = self._split(settings)
        return build_shader(self.checked, Options(False, keywords, values, is_general=True))

    def as_exported(self, binding: Binding) -> Binding | None:
        """The same data for the exported shader. None if that is made for other kinds of data."""
        program = binding.shader.plan.program
        if _scalars(program) != self._assumed:
            return None
        values = {name: binding.values[name] for name in program.parameters}
        return binding.with_shader(self.exported({**values, **program.keywords}))

    def bind(self, given: Mapping[str, object], load: Loader = load_contents) -> Binding:
        """`given` has data or paths for inputs, and numbers for parameters and keywords."""
        keywords, values = self.settings_in(given)
        fetched: dict[str, Contents | None] = {}
        from_files: dict[Resource, int] = {}

        def bound(shader: Shader) -> Binding:
            def fetch(source: Resource) -> Contents | None:
                if source.name not in fetched:
                    wanted = holding(shader.plan.program, source)
                    found = fetched[source.name] = self.contents_for(source, wanted, given, load)
                    if found and source.name not in given:
                        from_files[source] = found.array.nbytes
                        require_room_for_files(from_files)
                return fetched[source.name]

            return bind(shader, fetch, _with_defaults(shader, values))

        binding = bound(self._variant(keywords, {}, values))
        scalars = {
            name: each.format.scalar for name, each in fetched.items() if each and each.format
        }
        shader = self._variant(keywords, scalars, values)
        return binding if shader is binding.shader else bound(shader)

    def contents_of(self, name: str, data: object) -> Contents:
        """What `bind` makes of the data for one input."""
        program = self.shader.plan.program
        source = program.inputs[name]
        contents = self.contents_for(source, holding(program, source), {name: data})
        assert contents is not None
        return contents

    def serving(self, shader: Shader, values: Values) -> Shader:
        """The same variant, made for the radii that these values give."""
        program = shader.plan.program
        return self._variant(program.keywords, _scalars(program), values)

    def with_doubled(self, binding: Binding, node: str) -> Binding | None:
        """The same data, for a shader in which a node computes twice. None if it has no work."""
        program = binding.shader.plan.program
        checked = check(self.graph, self.checked.library, _scalars(program))
        options = Options(self._live, program.keywords, binding.values, twice=node)
        shader = build_shader(checked, options)
        if all(uniform.key != ZERO for uniform, _ in shader.plan.block.members):
            return None
        return binding.with_shader(shader)

    def settings_in(self, given: Mapping[str, object]) -> tuple[dict[str, bool], Values]:
        """The keywords and the parameters among what `bind` takes. It refuses an unknown name."""
        program = self.shader.plan.program
        names = [*program.inputs, *program.parameters, *program.keywords]
        for name in given:
            if name not in names:
                raise DataError(unknown("input or parameter", str(name), names))
        return self._split({n: v for n, v in given.items() if n not in program.inputs})

    def _split(self, settings: Mapping[str, object]) -> tuple[dict[str, bool], Values]:
        """The keywords, and the values of the parameters among the settings."""
        program = self.shader.plan.program
        keywords = dict(program.keywords)
        for name in keywords.keys() & settings.keys():
            with about_input(name):
                keywords[name] = bool(TYPES["bool"].array(to_numbers(settings[name]))[0])
        given = {name: value for name, value in settings.items() if name not in keywords}
        values = parameter_values(program, given)
        return keywords, {name: values[name] for name in given}

    def contents_for(
        self,
        source: Resource,
        wanted: Holding,
        given: Mapping[str, object],
        load: Loader = load_contents,
    ) -> Contents | None:
        """An input's data: what is given for it, or else its own file, if it has one."""
        data = given.get(source.name)
        if isinstance(data, Contents):
            return data
        if isinstance(data, Resident):
            with about_input(source.name):
                return resident_contents(data, wanted)
        path = Path(data) if isinstance(data, str | os.PathLike) else None
        if path is None and source.name in given:
            with about_input(source.name):
                if data is None:
                    raise NodeError("expected an array or a path, not None")
                return to_contents(data, wanted)
        if path is None and not source.path:
            return None
        try:
            return load(path or data_file(self.graph, source.path), wanted)
        except FileError as error:
            raise GraphError(Diagnostic(source.node, str(error))) from None

    def _variant(
        self, keywords: Mapping[str, bool], scalars: Mapping[str, Scalar], values: Values
    ) -> Shader:
        scalars = {**self._assumed, **scalars}
        made = self._variants.setdefault(_key(keywords, scalars), [])
        for shader in list(made):
            if shader.plan.program.serves(_with_defaults(shader, values)):
                return shader
        checked = check(self.graph, self.checked.library, scalars)
        shader = build_shader(checked, Options(self._live, keywords, values, watch=self._watch))
        made[:] = [shader, *made[:_KEPT_RADII]]
        return shader


def by_name(inputs: object) -> Mapping[str, object]:
    """What a script has passed as its inputs."""
    if not isinstance(inputs, Mapping | None):
        raise DataError(f"inputs are given by name in a dict, not as {type(inputs).__name__}")
    return inputs or {}


def _with_defaults(shader: Shader, values: Values) -> Values:
    return {**parameter_values(shader.plan.program, {}), **values}


def _scalars(program: Program) -> dict[str, Scalar]:
    return {name: source.scalar for name, source in program.inputs.items()}


def _key(keywords: Mapping[str, bool], scalars: Mapping[str, Scalar]) -> object:
    return frozenset(keywords.items()), frozenset(scalars.items())
