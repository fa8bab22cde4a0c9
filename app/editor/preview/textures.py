"""The textures that the preview draws from."""

from typing import Any

import moderngl
import numpy as np

from kernelgraph.app.editor.engine.results import Picture
from kernelgraph.app.editor.engine.storage import Lease
from kernelgraph.graphs.composites import Leaf
from kernelgraph.graphs.runtime.elements import leaf_of
from kernelgraph.graphs.runtime.gl.device import MODERNGL_DTYPES


class TextureSlot:
    """Gives a picture's own texture, or else uploads its array over the one before."""

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl = gl
        self._texture: Any = None
        self._held: tuple[Picture, Leaf | None] | None = None

    def texture(self, picture: Picture, field: Leaf | None = None) -> Any:
        """A buffer gives the first three components of its `field`, as floats."""
        if isinstance(picture.data, Lease):
            self.empty()
            return picture.data.storage.handle
        if self._held == (picture, field):
            return self._texture
        if field:
            array = np.ascontiguousarray(leaf_of(picture.data, field)[..., :3], np.float32)
        else:
            array = np.ascontiguousarray(picture.data)
        dtype = MODERNGL_DTYPES[picture.format.storage if picture.format else "32f"]
        channels, old = array.shape[-1], self._texture
        if old is None or (old.size, old.components, old.dtype) != (picture.size, channels, dtype):
            self.empty()
            make: Any = self._gl.texture3d if len(picture.size) == 3 else self._gl.texture
            self._texture = make(picture.size, channels, dtype=dtype)
            self._texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
            self._texture.swizzle = "RRR1" if channels == 1 else "RGBA"
        self._texture.write(array)
        self._held = picture, field
        return self._texture

    def empty(self) -> None:
        if self._texture is not None:
            self._texture.release()
        self._texture = self._held = None
