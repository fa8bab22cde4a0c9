"""Draws a picture as a lit mesh, whose vertices read its texture."""

from typing import Any

import moderngl
import numpy as np
from PySide6.QtGui import QOpenGLContext

from kernelgraph.app.editor.engine.results import Picture
from kernelgraph.app.editor.preview.orbit import Orbit
from kernelgraph.app.editor.preview.relief import (
    EYE_DISTANCE,
    Framing,
    Relief,
    ReliefView,
    vector_fields,
)
from kernelgraph.app.editor.preview.textures import TextureSlot
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.examples import RESOURCES
from kernelgraph.graphs.datatypes import Array, Scalar, Size

# Vertices along a side. Light and holes keep the picture's own resolution.
_MOST_VERTICES, _MOST_IN_SOFTWARE = 1025, 129
_SAMPLES = 4
_NEAR = 0.1
# The widget's alpha stays as it is. moderngl's stubs know only the form with two factors.
_OVER_OPAQUE: Any = moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA, moderngl.ZERO, moderngl.ONE
# In a widget's pixels.
_MARKER_SIDE, _ROPE_REACH = 22, 6
_READ_FRAMEBUFFER, _COLOR_BUFFER_BIT = 0x8CA8, 0x4000


class ReliefPainter:
    """What it makes lasts until the picture's kind or size, or the widget's size, changes."""

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl = gl
        self.is_software = "llvmpipe" in gl.info["GL_RENDERER"]
        # Of the screen, in its pixels to one of a widget's.
        self.density = 1.0
        self._most = _MOST_IN_SOFTWARE if self.is_software else _MOST_VERTICES
        self._programs: dict[tuple[Scalar, bool], moderngl.Program] = {}
        self._indices = gl.buffer(reserve=4)
        self._grid: Size = ()
        self._mesh: moderngl.VertexArray | None = None
        self._canvas: moderngl.Framebuffer | None = None

    def draw(
        self,
        target: moderngl.Framebuffer,
        picture: Picture,
        slot: TextureSlot,
        relief: Relief,
        is_smooth: bool,
    ) -> None:
        """The target must be in use, and cleared. `is_smooth` antialiases the edges."""
        mesh = self._posed(picture, slot, relief, target.size)
        if is_smooth:
            self._render_smoothly(mesh, target)
        else:
            self._render(mesh)
        if relief.marker:
            self._render_marker(mesh, relief.marker)

    def _render_marker(self, mesh: moderngl.VertexArray, marker: Size) -> None:
        _set(mesh, marker=marker, density=self.density)
        self._gl.point_size = _MARKER_SIDE * self.density
        self._gl.enable(moderngl.BLEND)
        self._gl.blend_func = _OVER_OPAQUE
        mesh.render(moderngl.POINTS, 1)
        self._gl.disable(moderngl.BLEND)

    def pixel_at(
        self, at: Size, room: tuple[int, int], picture: Picture, slot: TextureSlot, relief: Relief
    ) -> Size | None:
        """Draws places in the picture for colours, so what is hidden or a hole is never found."""
        gl, before = self._gl, self._gl.fbo
        mesh = self._posed(picture, slot, relief, room)
        # A rope is one pixel wide.
        reach = round(_ROPE_REACH * self.density) if min(self._grid) == 1 else 0
        parts = gl.renderbuffer(room, dtype="f4"), gl.depth_renderbuffer(room)
        target = gl.framebuffer(*parts)
        target.use()
        target.clear()
        _set(mesh, shows_places=True)
        self._render(mesh)
        low, high = np.maximum(np.subtract(at, reach), 0), np.minimum(np.add(at, reach + 1), room)
        area = (*low.tolist(), *np.maximum(high - low, 1).tolist())
        drawn = np.frombuffer(target.read(area, 4, dtype="f4"), np.float32)
        before.use()
        for each in (target, *parts):
            each.release()
        places = drawn.reshape(area[3], area[2], 4)
        rows, columns = np.nonzero(places[..., 2])
        if not len(rows):
            return None
        nearest = np.hypot(low[0] + columns - at[0], low[1] + rows - at[1]).argmin()
        return tuple(round(each) for each in places[rows[nearest], columns[nearest], :2])

    def _posed(
        self, picture: Picture, slot: TextureSlot, relief: Relief, room: tuple[int, int]
    ) -> moderngl.VertexArray:
        is_height = relief.view is ReliefView.HEIGHT
        grid = tuple(min(max(side, 1 + is_height), self._most) for side in picture.size)
        scalar = picture.format.scalar if picture.format else Scalar.FLOAT
        mesh = self._mesh_of(self._program(scalar, is_height), grid)
        field = None if picture.format else vector_fields(picture)[relief.part]
        slot.texture(picture, field).use(0)
        _set(mesh, grid=grid, channel="RGBA".find(relief.part), marker=(-1, -1))
        if relief.frame is None:
            relief.fit(self._vertices(mesh), picture.size)
        frame, orbit = relief.frame or Framing(), relief.orbit
        _set(
            mesh,
            centre=frame.centre,
            half_range=frame.half,
            extent=tuple(np.array(frame.extent) * [1, relief.scale if is_height else 1, 1]),
            rotation=tuple(orbit.rotation().T.flat),
            target=orbit.target,
            eye_distance=EYE_DISTANCE,
            projection=tuple(_projection(orbit, *room).T.flat),
            room=room,
            shows_places=False,
        )
        return mesh

    def _render(self, mesh: moderngl.VertexArray) -> None:
        grid = self._grid
        self._gl.point_size = 6
        self._gl.enable(moderngl.DEPTH_TEST)
        # Positions in a single row have no area: they are a rope, or a bead.
        thin = moderngl.LINE_STRIP if max(grid) > 1 else moderngl.POINTS
        mesh.render(moderngl.TRIANGLES if min(grid) > 1 else thin, self._indices.size // 4)
        self._gl.disable(moderngl.DEPTH_TEST)

    def _render_smoothly(self, mesh: moderngl.VertexArray, target: moderngl.Framebuffer) -> None:
        canvas, backdrop = self._canvas_of(target.size), theme["backdrop"]
        canvas.use()
        canvas.clear(backdrop.redF(), backdrop.greenF(), backdrop.blueF(), 1)
        self._render(mesh)
        target.use()
        # Only the colours: a driver may refuse to copy depths between unlike formats.
        calls, whole = QOpenGLContext.currentContext().extraFunctions(), (0, 0, *target.size)
        calls.glBindFramebuffer(_READ_FRAMEBUFFER, canvas.glo)
        calls.glBlitFramebuffer(*whole, *whole, _COLOR_BUFFER_BIT, moderngl.NEAREST)
        target.use()

    def _program(self, scalar: Scalar, is_height: bool) -> moderngl.Program:
        if (scalar, is_height) not in self._programs:
            shared, vertex, fragment = (
                (RESOURCES / "shaders" / f"relief.{part}").read_text(encoding="ascii")
                for part in ("glsl", "vert", "frag")
            )
            head = (
                f"#version 330 core\n#define SAMPLER {scalar.prefix}sampler2D\n"
                f"#define IS_HEIGHT {int(is_height)}\n{shared}"
            )
            self._programs[scalar, is_height] = self._gl.program(
                head + vertex, head + fragment, varyings=("stored",)
            )
        return self._programs[scalar, is_height]

    def _mesh_of(self, program: moderngl.Program, grid: Size) -> moderngl.VertexArray:
        if grid != self._grid:
            self._grid, indices = grid, _indices(*grid)
            self._indices.orphan(indices.nbytes)
            self._indices.write(indices)
        if self._mesh is None or self._mesh.program is not program:
            if self._mesh:
                self._mesh.release()
            self._mesh = self._gl.vertex_array(program, [], index_buffer=self._indices)
        return self._mesh

    def _vertices(self, mesh: moderngl.VertexArray) -> Array:
        """The picture's numbers at the mesh's vertices: far fewer than a readback, and at once."""
        count = self._grid[0] * self._grid[1]
        points, found = self._gl.vertex_array(mesh.program, []), self._gl.buffer(reserve=12 * count)
        points.transform(found, moderngl.POINTS, count)
        vertices = np.frombuffer(found.read(), np.float32).reshape(count, 3)
        points.release()
        found.release()
        return vertices

    def _canvas_of(self, size: tuple[int, int]) -> moderngl.Framebuffer:
        """Multisampled, which the widget's own framebuffer is not."""
        gl, old = self._gl, self._canvas
        if old and old.size == size:
            return old
        if old:
            for each in (*old.color_attachments, old.depth_attachment, old):
                each.release()
        samples = min(_SAMPLES, gl.max_samples)
        self._canvas = gl.framebuffer(
            gl.renderbuffer(size, samples=samples), gl.depth_renderbuffer(size, samples=samples)
        )
        return self._canvas


def _set(mesh: moderngl.VertexArray, **values: Any) -> None:
    for name, value in values.items():
        if mesh.program.get(name, None) is not None:
            mesh.program[name] = value


def _indices(across: int, down: int) -> Array:
    numbers = np.arange(across * down, dtype=np.uint32)
    if min(across, down) == 1:
        return numbers
    corners = numbers.reshape(down, across)[:-1, :-1, None]
    return (corners + np.array([0, across, 1, 1, across, across + 1], np.uint32)).ravel()


def _projection(orbit: Orbit, width: int, height: int) -> Array:
    """With no far plane, as a simulation may leave the range that was fitted."""
    focus = 2 * EYE_DISTANCE * orbit.pixels_a_unit(width, height)
    return np.array(
        [[focus / width, 0, 0, 0], [0, focus / height, 0, 0], [0, 0, -1, -2 * _NEAR], [0, 0, -1, 0]]
    )
