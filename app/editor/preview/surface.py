"""Draws a picture straight from the texture that its kernel wrote."""

import math
from typing import Any

import moderngl
from PySide6.QtCore import QPointF, QRectF, QTimer, Signal
from PySide6.QtOpenGLWidgets import QOpenGLWidget

from kernelgraph.app.editor import opengl
from kernelgraph.app.editor.engine.results import Picture
from kernelgraph.app.editor.preview.look import Look, Transform
from kernelgraph.app.editor.preview.relief import Relief
from kernelgraph.app.editor.preview.relief_painter import ReliefPainter
from kernelgraph.app.editor.preview.textures import TextureSlot
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.examples import RESOURCES
from kernelgraph.graphs.datatypes import Scalar, Size

_STILL_MS = 250


class Surface(QOpenGLWidget):
    # A relief has got its range.
    fitted = Signal()

    def __init__(self, look: Look) -> None:
        super().__init__()
        self.look = look
        self.picture: Picture | None = None
        self.before: Picture | None = None
        self.relief: Relief | None = None
        # Antialiasing doubles a software renderer's time, so it waits for the relief to rest.
        self._motion = QTimer(self, singleShot=True, interval=_STILL_MS)
        self._motion.timeout.connect(self.update)

    @property
    def is_still(self) -> bool:
        return not self._motion.isActive()

    def show_relief(self, relief: Relief | None) -> None:
        """Call for each change. With none, the picture is flat."""
        self.relief = relief
        if relief:
            self._motion.start()

    def pixel_of_relief(self, at: QPointF) -> Size | None:
        """The picture's pixel that shapes the surface there."""
        if not (self.picture and self.relief and self.isValid()):
            return None
        ratio, room = self.devicePixelRatioF(), self.size() * self.devicePixelRatioF()
        self.makeCurrent()
        try:
            return self._relief_painter.pixel_at(
                (int(at.x() * ratio), room.height() - 1 - int(at.y() * ratio)),
                (room.width(), room.height()),
                self.picture,
                self._picture_slot,
                self.relief,
            )
        finally:
            self.doneCurrent()

    def initializeGL(self) -> None:
        self._gl = opengl.attach()
        self._painters: dict[tuple[Scalar, int], moderngl.VertexArray] = {}
        self._targets: dict[object, moderngl.Framebuffer] = {}
        self._picture_slot, self._before_slot = TextureSlot(self._gl), TextureSlot(self._gl)
        self._relief_painter = ReliefPainter(self._gl)

    def paintGL(self) -> None:
        key = self.defaultFramebufferObject(), self.size().toTuple(), self.devicePixelRatioF()
        if key not in self._targets:
            self._targets = {key: self._gl.detect_framebuffer(key[0])}
        target = self._targets[key]
        target.scissor = (0, 0, *target.size)
        target.use()
        backdrop = theme["backdrop"]
        target.clear(backdrop.redF(), backdrop.greenF(), backdrop.blueF(), 1)
        if self.before is None:
            self._before_slot.empty()
        if self.picture is None:
            self._picture_slot.empty()
        elif self.relief:
            painter, frame = self._relief_painter, self.relief.frame
            is_smooth = self.is_still or not painter.is_software
            painter.density = self.devicePixelRatioF()
            painter.draw(target, self.picture, self._picture_slot, self.relief, is_smooth)
            if self.relief.frame is not frame:
                self.fitted.emit()
        else:
            self._draw_flat(target, self.picture)

    def _draw_flat(self, target: moderngl.Framebuffer, picture: Picture) -> None:
        room = QRectF(0, 0, *target.size)
        area = self.look.place(picture.size, room.size())
        self._draw(target, picture, self._picture_slot, area, area & room)
        if self.before and self.look.wipe is not None:
            room.setWidth(room.width() * self.look.wipe)
            self._draw(target, self.before, self._before_slot, area, area & room)
        target.scissor = (0, 0, *target.size)

    def _draw(
        self,
        target: moderngl.Framebuffer,
        picture: Picture,
        slot: TextureSlot,
        area: QRectF,
        part: QRectF,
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
        slot.texture(picture).use(0)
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
