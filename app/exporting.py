"""From a graph to a target's files, for the command line and the editor."""

import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.datafiles import load_contents
from kernelgraph.app.examples import data_file
from kernelgraph.app.tuning.winners import require_tuned
from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.diagnostics import DataError, FileError, Notice, quoted
from kernelgraph.graphs.export.target import Exportable, File
from kernelgraph.graphs.files.disk import replacing
from kernelgraph.graphs.ir.program import Program
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.runtime.binding import holding
from kernelgraph.graphs.runtime.contents import Contents


def source_of(
    compilation: Compilation,
    settings: Mapping[str, object],
    file_name: str,
    tuned_for: str | None = None,
    tuner: str = "`kernelgraph tune`",
) -> Exportable:
    """With `tuned_for`, a device, the chosen keywords must have been tuned on it."""
    chosen = compilation.exported(settings)
    loaded: dict[str, Contents | None] = {}

    def variant(keywords: Mapping[str, bool]) -> Shader:
        shader = compilation.exported({**settings, **keywords})
        with suppress(DataError):
            return require_tuned(shader, tuned_for, tuner) if tuned_for else shader
        return shader

    def own_data(program: Program, source: Resource) -> Contents | None:
        if source.name not in loaded:
            loaded[source.name] = _load(compilation, program, source)
        return loaded[source.name]

    shader = require_tuned(chosen, tuned_for, tuner) if tuned_for else chosen
    return Exportable(file_name, shader, variant, own_data, keyword_nodes(compilation.checked))


def keyword_nodes(checked: Checked) -> dict[str, str]:
    """For each keyword, a node that declares it."""
    return {
        typed.settings["name"] or node_id: node_id
        for node_id, typed in checked.nodes.items()
        if typed.definition.type == "keyword"
    }


def _load(compilation: Compilation, program: Program, source: Resource) -> Contents | None:
    if not source.path:
        return None
    try:
        contents = load_contents(
            data_file(compilation.graph, source.path), holding(program, source)
        )
        if contents.format and contents.format.scalar is not source.scalar:
            raise FileError(
                f"it is {contents.format}, and the shader reads {source.scalar.value}s; "
                "set the node's format"
            )
    except FileError as error:
        message = f"node {quoted(source.node)}: its data is not exported: {error}"
        warnings.warn(message, Notice, 1)
        return None
    return contents


def _is_stream(path: Path) -> bool:
    """Nothing belongs beside a pipe or a device, nor beside /dev/stdout when that is a file."""
    return path.parent.as_posix() in ("/dev", "/dev/fd") or (path.exists() and not path.is_file())


def write_files(path: Path, files: Iterable[File]) -> list[Path]:
    """The first goes to `path`, and the others beside it. None is replaced until all are whole."""
    if path.suffix.lower() == ".graph":
        raise FileError(f"cannot write {path}: that is a name for a graph, and this is its shader")
    pending = iter(files)
    contents = {path: next(pending).content}
    for name, content in () if _is_stream(path) else pending:
        if name.casefold() in (each.name.casefold() for each in contents):
            raise FileError(f"cannot write {path}: two of its files would be called {name}")
        contents[path.with_name(name)] = content
    with ExitStack() as drafts:
        for target, content in contents.items():
            data = (
                content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
            )
            drafts.enter_context(replacing(target)).write_bytes(data)
    return list(contents)
