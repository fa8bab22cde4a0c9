"""The work of one tile, which any process can do. It needs no Dask."""

import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernelgraph.app.tiles.inputs import Recipe
from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.compiler.pipeline import shader_of
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.runtime.binding import about_input, bind
from kernelgraph.graphs.runtime.contents import (
    Contents,
    Holding,
    to_contents,
)
from kernelgraph.graphs.runtime.job import start_runner
from kernelgraph.graphs.tiling.coverage import Cover
from kernelgraph.graphs.tiling.rewriting import TileKeys, for_tiles
from kernelgraph.graphs.tiling.whole import Whole

_KEPT_SHADERS = 8
# A scheduler may unpickle the same work for every tile, so its shader is kept by the process.
_shaders: dict[str, tuple[Shader, TileKeys]] = {}
_compiling = threading.Lock()


@dataclass(frozen=True, eq=False)
class TileWork:
    """What all the tiles of one image share."""

    recipe: Recipe
    image_size: Size
    # For x, y and z.
    covers: Sequence[Sequence[Cover]]
    # Those of the inputs that are cut, in the order in which `run` takes them.
    formats: Mapping[str, Format]
    uncut: Mapping[str, Contents]
    steps: int
    backend: str | None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def run(self, number: Sequence[int], parts: Sequence[Array]) -> dict[str, Array]:
        """The outputs of the tile with this number along x, y and z, each with a channel axis."""
        shader, keys = self._shader()
        program, contents = shader.plan.program, dict(self.uncut)
        covers = [axis[at] for axis, at in zip(self.covers, number, strict=True)]
        for (name, image_format), part in zip(self.formats.items(), parts, strict=True):
            with about_input(name):
                contents[name] = to_contents(part, Holding(len(covers), image_format))
        values = {**self.recipe.all_values(program), **keys.values(self.image_size, covers)}
        binding = bind(shader, lambda source: contents.get(source.name), values)
        kept = tuple(cover.kept for cover in reversed(covers))
        runner = start_runner(binding, self.backend)
        try:
            runner.step(self.steps)
            return {
                name: runner.read(output.result).result()[kept].copy()
                for name, output in program.outputs.items()
            }
        finally:
            runner.close()

    def _shader(self) -> tuple[Shader, TileKeys]:
        with _compiling:
            made = _shaders.pop(self.token) if self.token in _shaders else self._compiled()
            _shaders[self.token] = made
            if len(_shaders) > _KEPT_SHADERS:
                del _shaders[next(iter(_shaders))]
            return made

    def _compiled(self) -> tuple[Shader, TileKeys]:
        recipe = self.recipe
        program = recipe.lowered()
        values = recipe.all_values(program)
        whole = Whole(program, values, lambda each: recipe.sizes.get(each.name), recipe.chunked)
        tiled, keys = for_tiles(whole)
        return shader_of(tiled, recipe.options), keys
