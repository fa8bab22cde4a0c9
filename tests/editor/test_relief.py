"""Heightfields and grids of positions, as the preview draws them."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint
from scipy import ndimage

from driver import (
    MIDDLE,
    SHIFT,
    drag_on,
    enter,
    press,
    send_mouse,
    spin,
    to_array,
    turn_wheel,
    wait_until,
)
from kernelgraph.app.editor.preview.relief import ReliefView
from kernelgraph.app.editor.theme import theme
from kernelgraph.graphs.formats import FORMATS
from support import buffer, node, noise, save, texture, write, write_buffer

RAMP = np.tile(np.linspace(0, 1, 33, dtype=np.float32), (33, 1))
START = QPoint(200, 200)


def choose(editor, view):
    action = editor.docks.preview.reliefs.views[view]
    assert action.isEnabled()
    action.trigger()
    spin()
    editor.docks.go_to(editor.docks.preview)


def showing(editor, data, view, format="rgba32f"):
    name = f"data{len(editor.window.tabs.canvases)}.npy"
    np.save(editor.folder / name, data)
    editor.open({"data": texture(path=name), "result": write("data", format)})
    choose(editor, view)
    return editor.docks.preview.reliefs


def drawn(editor):
    surface = editor.settle().docks.preview.surface
    surface.grabFramebuffer()
    spin()
    wait_until(lambda: surface.is_still)
    pixels = to_array(surface.grabFramebuffer())[..., :3].astype(int)
    assert surface._gl.error == "GL_NO_ERROR"
    return pixels


def covered(editor):
    return np.abs(drawn(editor) - theme["backdrop"].getRgb()[:3]).max(axis=2) > 8


def box(mask):
    """Left, top, width and height."""
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1])


def look_from(editor, yaw, pitch):
    """By dragging, at a radian for 100 pixels."""
    glass = editor.docks.preview.reliefs.glass
    by = QPoint(round((yaw - glass.orbit.yaw) * 100), round((pitch - glass.orbit.pitch) * 100))
    drag_on(glass, START, START + by)


def play(editor, array):
    """The next picture of a simulation: an array, with no readback."""
    outcome = editor.document.shown.last_good
    picture = replace(outcome.picture, data=array.reshape(outcome.picture.footprint.shape))
    editor.document.show_outcome(replace(outcome, picture=picture))


def wall(width, height, z=0.0):
    """Upright, and seen from its front at a yaw of 0."""
    x, y = np.meshgrid(np.linspace(-width, width, 9), np.linspace(height, -height, 7))
    return np.dstack([x, y, np.full_like(x, z)]).astype(np.float32)


def test_a_ramp_rises_by_a_quarter_of_its_side_times_the_scale(editor):
    tools = showing(editor, RAMP[:2], ReliefView.HEIGHT, "r32f")
    for scale in (1, 2, -1):
        tools.scale.setFocus()
        play(editor, RAMP[:2])
        enter(str(scale))
        # From a little above, or the ribbon would be seen edge on.
        look_from(editor, 0, 0.1)
        rows, columns = np.nonzero(covered(editor))
        slope, middle = np.polyfit(columns, rows, 1)
        assert slope == pytest.approx(-scale / 4, rel=0.04)
        assert np.abs(rows - (slope * columns + middle)).max() < 6
    assert editor.steps == 0


def test_from_above_a_heightfield_lies_as_its_picture_does_with_holes_for_faults(editor):
    data = np.zeros((41, 61), np.float32)
    data[10, 15], data[30, 45] = np.nan, np.inf
    showing(editor, data, ReliefView.HEIGHT, "r32f")
    look_from(editor, 0, 2)
    press("-")
    mask = covered(editor)
    left, top, width, height = box(mask)
    assert width / height == pytest.approx(60 / 40, rel=0.02)
    inside = ~mask[top + 1 : top + height - 1, left + 1 : left + width - 1]
    holes, count = ndimage.label(inside)
    places = np.array(ndimage.center_of_mass(inside, holes, range(1, count + 1)))
    np.testing.assert_allclose(places / inside.shape, [[0.25, 0.25], [0.75, 0.75]], atol=0.01)
    assert inside.mean() == pytest.approx(8 / (60 * 40), rel=0.3)


def test_near_hides_far_and_the_back_has_its_own_colour(editor):
    gap = np.full((1, 9, 3), np.nan, np.float32)
    # The small wall is the mirror image, so it turns its back to the large one's front.
    walls = np.vstack([wall(0.3, 0.3, 0.5)[:, ::-1], gap, wall(1, 1, -0.5)])
    for data in (walls, walls[::-1, ::-1]):
        showing(editor, data, ReliefView.POSITIONS)
        look_from(editor, 0, 0)
        red, _, blue = drawn(editor).transpose(2, 0, 1)
        small, large = box(red > blue + 40), box(blue > red + 40)
        # The ball's radius is 1.5, and the eye four radii away.
        assert small[2] / large[2] == pytest.approx(0.3 * 6.5 / 5.5, rel=0.04)
        look_from(editor, np.pi, 0)
        red, _, blue = drawn(editor).transpose(2, 0, 1)
        assert (red > blue + 40).any() and not (blue > red + 40).any()


def test_light_and_holes_keep_detail_that_the_mesh_skips(editor):
    data = np.zeros((4097, 4097), np.float16)
    data[0, 0], data[:, 2049], data[2050, :] = 1, 0.002, np.nan
    tools = showing(editor, data, ReliefView.HEIGHT, "r16f")
    drawn(editor)
    look_from(editor, 0, 2)
    turn_wheel(tools.glass, START, 30)
    mask, shades = covered(editor), drawn(editor)[5].sum(axis=1)
    assert mask[5].all() and not mask.all(axis=1).all()
    # The light comes from the left.
    level = np.median(shades)
    assert shades.argmax() < shades.argmin() and shades.min() < level - 15 < shades.max() - 20


def test_each_gesture_moves_the_camera_and_each_fit_restores_it(editor):
    glass = showing(editor, wall(1, 0.5), ReliefView.POSITIONS).glass
    first = drawn(editor)
    fit, double_click = editor.docks.preview.fit.trigger, QEvent.MouseButtonDblClick
    for move, restore in (
        (lambda: drag_on(glass, START, START + QPoint(30, 9)), fit),
        (lambda: press("Left"), lambda: press("Home")),
        (lambda: press("Shift+Up", "+"), lambda: send_mouse(glass, double_click, START)),
    ):
        move()
        assert (drawn(editor) != first).mean() > 0.02
        restore()
        np.testing.assert_array_equal(drawn(editor), first)
    look_from(editor, 0, 0)
    start = box(covered(editor))
    assert start[2] / start[3] == pytest.approx(2, rel=0.02)
    turn_wheel(glass, START, -3)
    small = box(covered(editor))
    assert small[2] == pytest.approx(start[2] / 1.2**3, abs=2)
    drag_on(glass, START, START + QPoint(30, 0), keys=SHIFT)
    drag_on(glass, START, START + QPoint(0, -20), button=MIDDLE)
    np.testing.assert_allclose(box(covered(editor)) - small, [30, -20, 0, 0], atol=1)


def test_the_flat_view_is_unchanged_afterwards_and_has_its_own_tools(grayscale):
    preview, flat = grayscale.docks.preview, drawn(grayscale)
    for view in (ReliefView.HEIGHT, ReliefView.POSITIONS):
        choose(grayscale, view)
        press("Left", "+")
        assert (drawn(grayscale) != flat).mean() > 0.2
        assert preview.reliefs.scale.isVisible() == (view is ReliefView.HEIGHT)
        assert preview.fit.isVisible() and not preview.exposure.isVisible()
    choose(grayscale, ReliefView.FLAT)
    np.testing.assert_array_equal(drawn(grayscale), flat)
    assert preview.glass.hasFocus() and preview.exposure.isVisible()


def test_each_kind_of_format_gives_the_same_relief_from_a_texture_or_an_array(editor):
    steps, first = (RAMP > 0.5), None
    for name in ("rgba32f", "rgba8", "rg16f", "r32f", "r32i", "rgba32ui"):
        data = np.dstack([steps, steps.T, steps, steps]).astype(FORMATS[name].scalar.dtype)
        showing(editor, data, ReliefView.HEIGHT, name)
        first = drawn(editor) if first is None else first
        np.testing.assert_allclose(drawn(editor), first, atol=1)
        play(editor, editor.result())
        np.testing.assert_allclose(drawn(editor), first, atol=1)
        editor.window.files.close(editor.canvas)


def test_the_chosen_channel_is_the_height(editor):
    showing(editor, RAMP.T, ReliefView.HEIGHT, "r32f")
    expected = drawn(editor)
    tools = showing(editor, np.dstack([RAMP, RAMP.T * 512 - 64]), ReliefView.HEIGHT, "rg32f")
    assert (drawn(editor) != expected).any()
    tools.parts.setCurrentText("G")
    np.testing.assert_allclose(drawn(editor), expected, atol=1)
    assert "-64 to 448" in editor.docks.preview.readout.text()


def test_a_buffer_with_two_sides_shows_a_field_of_its_struct(editor):
    showing(editor, wall(1, 0.5), ReliefView.POSITIONS)
    expected = drawn(editor)
    nodes = {
        "data": texture(path="data0.npy"),
        "xyz": node("swizzle", {"pattern": "xyz"}, value="data"),
        "yxz": node("swizzle", {"pattern": "yxzw"}, value="data"),
        "knot": node("make_struct", {"type": "Knot"}, mass=2, turned="yxz", position="xyz"),
        "cloth": write_buffer("knot"),
    }
    structs = {"Knot": [["mass", "float"], ["turned", "vec4"], ["position", "vec3"]]}
    preview = editor.open(save(editor.folder / "k.graph", nodes, structs=structs)).docks.preview
    assert preview.buffers.isVisible() and not preview.reliefs.views[ReliefView.HEIGHT].isEnabled()
    choose(editor, ReliefView.POSITIONS)
    np.testing.assert_array_equal(drawn(editor), expected)
    preview.reliefs.parts.setCurrentText("turned")
    look_from(editor, 0, 0)
    _, _, width, height = box(covered(editor))
    assert height / width == pytest.approx(2, rel=0.02)
    choose(editor, ReliefView.FLAT)
    assert preview.buffers.isVisible() and preview.buffers.length == 63


def test_a_simulation_moves_in_a_steady_frame_and_makes_nothing_new(editor, monkeypatch):
    def cloth(width):
        return np.pad(wall(width, width), ((0, 0), (0, 0), (0, 1)))

    showing(editor, cloth(0), ReliefView.POSITIONS)
    drawn(editor)
    play(editor, cloth(1))
    look_from(editor, 0, 0)
    whole, surface = box(covered(editor)), editor.docks.preview.surface
    with monkeypatch.context() as patch:
        for maker in ("texture", "buffer", "program", "vertex_array", "renderbuffer"):
            patch.setattr(type(surface._gl), maker, None)
        for width in np.linspace(1, 0.5, 20):
            play(editor, cloth(width))
            surface.repaint()
        np.testing.assert_allclose(box(covered(editor))[2:], whole[2:] / 2, atol=2)
    press("Home")
    look_from(editor, 0, 0)
    np.testing.assert_allclose(box(covered(editor)), whole, atol=1)


def test_each_output_of_each_tab_keeps_its_view(editor):
    editor.open({"a": write(0.2, size=[8, 8]), "b": write(0.4, size=[8, 8])})
    preview, tabs, tab = editor.docks.preview, editor.window.tabs, editor.canvas
    choose(editor, ReliefView.HEIGHT)
    press("Left")
    turned = drawn(editor)
    for index in (1, 0):
        preview.sources.activated.emit(index)
        assert np.array_equal(drawn(editor), turned) == (index == 0)
        assert preview.glass.isVisible() == (index == 1)
    editor.open({"a": write(0.2, size=[8, 8])})
    assert preview.glass.isVisible()
    tabs.setCurrentWidget(tab)
    np.testing.assert_array_equal(drawn(editor), turned)


@pytest.mark.parametrize("view", [ReliefView.HEIGHT, ReliefView.POSITIONS])
def test_thin_and_extreme_pictures_show_something(editor, view):
    sizes = (noise(*size, 3) for size in [(1, 1), (1, 3000), (7, 1), (2, 2)])
    for data in (*sizes, wall(3e38, 3e38), wall(1e-25, 1e-25)):
        showing(editor, data, view)
        assert covered(editor).sum() > 20
    showing(editor, np.full((3, 3, 4), np.nan, np.float32), view)
    assert not covered(editor).any()


def probed(editor):
    spot = editor.settle().document.inspection.spot
    return spot and spot.place


def test_a_click_on_a_surface_probes_the_pixel_under_it(editor):
    data = np.zeros((41, 61), np.float32)
    data[10, 15] = np.nan
    glass = showing(editor, data, ReliefView.HEIGHT, "r32f").glass
    look_from(editor, 0, 2)
    assert probed(editor) is None
    left, top, width, height = box(covered(editor))

    def over(x, y):
        return QPoint(round(left + x / 60 * width), round(top + y / 40 * height))

    for nothing in (QPoint(1, 1), over(15, 10)):
        drag_on(glass, nothing)
        assert probed(editor) is None
    drag_on(glass, over(47, 8))
    assert probed(editor) == (47, 8)
    rows, columns = np.nonzero(np.abs(drawn(editor) - (255, 179, 71)).max(axis=2) < 9)
    assert (columns.mean(), rows.mean()) == pytest.approx(over(47, 8).toTuple(), abs=2)
    drag_on(glass, over(5, 30))
    send_mouse(glass, QEvent.MouseButtonDblClick, over(5, 30))
    send_mouse(glass, QEvent.MouseButtonRelease, over(5, 30))
    assert probed(editor) == (47, 8)


def test_a_click_finds_the_nearer_of_two_surfaces(editor):
    gap = np.full((1, 9, 3), np.nan, np.float32)
    walls = np.vstack([wall(1, 1, -0.5), gap, wall(1, 1, 0.5)])
    for yaw, row in ((0, 11), (np.pi, 3)):
        glass = showing(editor, walls, ReliefView.POSITIONS).glass
        look_from(editor, yaw, 0)
        drawn(editor)
        drag_on(glass, glass.rect().center())
        assert probed(editor) == (4, row)


def test_a_click_on_a_cloud_probes_the_point_in_front(editor):
    cloud = [[np.nan, 0, 0], [0, 0, -1], [0, 0, 1], [1, 0, 0], [-1, 0, 0]]
    np.save(editor.folder / "cloud.npy", np.array(cloud, np.float32))
    editor.open({"cloud": buffer("vec3", path="cloud.npy"), "result": write_buffer("cloud")})
    editor.docks.preview.buffers.modes.setCurrentText("Point cloud")
    points = editor.docks.preview.buffers.points
    points.orbit.yaw = points.orbit.pitch = 0
    for x, expected in ((0.5, None), (0, (2,)), (1, (3,))):
        right = QPoint(round(x * 0.45 * min(points.width(), points.height())), 0)
        drag_on(points, points.rect().center() + right)
        assert probed(editor) == expected
    pixels = to_array(points.grab().toImage())[..., :3]
    rows, columns = np.nonzero((pixels == (255, 179, 71)).all(axis=2))
    middle = points.rect().center() + QPoint(round(0.45 * min(pixels.shape[:2])), 0)
    assert (columns.mean(), rows.mean()) == pytest.approx(middle.toTuple(), abs=3)


def test_a_rope_is_probed_from_beside_it_and_has_a_whole_marker(editor):
    glass = showing(editor, wall(1, 1)[3:4], ReliefView.POSITIONS).glass
    look_from(editor, 0, 0)
    drawn(editor)
    for _ in range(2):
        drag_on(glass, QPoint(1, 1))
    drag_on(glass, glass.rect().center() + QPoint(0, 4))
    assert probed(editor) == (4, 0)
    ring = np.abs(drawn(editor) - (255, 179, 71)).max(axis=2) < 9
    assert box(ring)[2:] == pytest.approx([16, 16], abs=1)
