"""Draws a picture straight from the texture that its kernel wrote."""

import math
from typing import Any

import moderngl
from PySide6.QtCore import QRectF
from PySide6.QtOpenGLWidgets import QOpenGLWidget

from kernelgraph.app.editor import opengl
from kernelgraph.app.editor.engine.results import Picture
from kernelgraph.app.editor.engine.storage import Lease
from kernelgraph.app.editor.preview.look import Look, Transform
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.examples import RESOURCES
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.runtime.gl_device import MODERNGL_DTYPES


class Surface(QOpenGLWidget):
    def __init__(self, look: Look) -> None:
        super().__init__()
        self.look = look
        self.picture: Picture | None = None
        self.before: Picture | None = None

    def initializeGL(self) -> None:
        self._gl = opengl.attach()
        self._painters: dict[tuple[Scalar, int], moderngl.VertexArray] = {}
        self._targets: dict[object, moderngl.Framebuffer] = {}
        # Pictures from the NumPy backend, which are not on the GPU yet.
        self._uploads: dict[Picture, Any] = {}

    def paintGL(self) -> None:
        key = self.defaultFramebufferObject(), self.size().toTuple(), self.devicePixelRatioF()
        if key not in self._targets:
            self._targets = {key: self._gl.detect_framebuffer(key[0])}
        target = self._targets[key]
        target.scissor = (0, 0, *target.size)
        target.use()
        backdrop = theme["backdrop"]
        target.clear(backdrop.redF(), backdrop.greenF(), backdrop.blueF(), 1)
        for old in self._uploads.keys() - {self.picture, self.before}:
            self._uploads.pop(old).release()
        if self.picture is None:
            return
        room = QRectF(0, 0, *target.size)
        area = self.look.place(self.picture.size, room.size())
        self._draw(target, self.picture, area, area & room)
        if self.before and self.look.wipe is not None:
            room.setWidth(room.width() * self.look.wipe)
            self._draw(target, self.before, area, area & room)
        target.scissor = (0, 0, *target.size)

    def _draw(
        self, target: moderngl.Framebuffer, picture: Picture, area: QRectF, part: QRectF
    ) -> None:
        if part.isEmpty() or picture.format is None:
            return
        left, right = round(part.left()), max(round(part.right()), round(part.left()) + 1)
        top, bottom = round(part.top()), max(round(part.bottom()), round(part.top()) + 1)
        target.scissor = (left, target.height - bottom, right - left, bottom - top)
        painter, look = self._painter(picture.format.scalar, len(picture.size)), self.look
        transform, space = look.transform, picture.color_space
        is_automatic = transform is Transform.AUTOMATIC
        is_whole = picture.format.scalar is not Scalar.FLOAT
        values: dict[str, Any] = {
            "corner": (area.left(), target.height - area.top()),
            "extent": (area.width(), area.height()),
            "channel": look.channel,
            "gain": math.exp2(look.stops) / (look.whitest if is_automatic and is_whole else 1),
            "slice": look.depth,
            "is_raw": transform is Transform.AS_STORED
            or (is_automatic and (space == "data" or is_whole)),
            "is_encoded": space == "srgb" and transform is not Transform.SRGB,
            "is_filmic": transform is Transform.FILMIC,
            "marks_faults": look.marks_faults,
            "checker_size": round(8 * self.devicePixelRatioF()),
        }
        for name, value in values.items():
            if painter.program.get(name, None) is not None:
                painter.program[name] = value
        self._texture(picture, picture.format).use(0)
        painter.render(moderngl.TRIANGLES, vertices=3)

    def _painter(self, scalar: Scalar, rank: int) -> moderngl.VertexArray:
        if (scalar, rank) not in self._painters:
            vertex, fragment = (
                (RESOURCES / "shaders" / f"preview.{stage}").read_text(encoding="ascii")
                for stage in ("vert", "frag")
            )
            fragment = fragment.replace("uniform SAMPLER", f"uniform {scalar.prefix}sampler{rank}D")
            fragment = fragment.replace(
                ", AT,", ", ivec3(pixel, slice)," if rank == 3 else ", pixel,"
            )
            self._painters[scalar, rank] = self._gl.vertex_array(
                self._gl.program(vertex, fragment), []
            )
        return self._painters[scalar, rank]

    def _texture(self, picture: Picture, image_format: Format) -> Any:
        if isinstance(picture.data, Lease):
            return picture.data.storage.handle
        if picture not in self._uploads:
            dtype, channels = MODERNGL_DTYPES[image_format.storage], image_format.channels
            make: Any = self._gl.texture3d if len(picture.size) == 3 else self._gl.texture
            texture = make(picture.size, channels, picture.data.tobytes(), dtype=dtype)
            texture.filter = (moderngl.NEAREST, moderngl.NEAREST)
            texture.swizzle = "RRR1" if channels == 1 else "RGBA"
            self._uploads[picture] = texture
        return self._uploads[picture]
