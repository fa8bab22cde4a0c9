"""Times the editor in its real window, under Xvfb.

python tests/benchmarks/editor.py [canvas] [latency] [responsiveness] [thumbnails] [timeline]
                                  [leaks]
"""

import gc
import os
import random
import resource
import statistics
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtWidgets import QApplication

sys.path.insert(0, str(Path(__file__).parent.parent))
# A shader that an earlier run compiled would come from Mesa's disk cache.
os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
from driver import (
    MIDDLE,
    Editor,
    application_on_virtual_screen,
    drag_on,
    enter,
    press,
    send_mouse,
    spin,
    turn_wheel,
    wait_until,
)
from kernelgraph.app.editor.canvas.canvas import Canvas
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.profiler.panel import ProfileView
from kernelgraph.graphs.model.fileformat import read_graph
from kernelgraph.graphs.timing.spans import Activity, Span, now_ms
from support import chain, node, parameter, save, texture, write

MISSED = []
PHOTO = {"photo": texture(path="example:sample.png")}


def check(name, value, most):
    print(f"{name:58} {value:8.3f}  {'ok' if value <= most else 'MISSED'} (at most {most})")
    MISSED.extend([name] * (value > most))


def lattice(count):
    """Columns of nodes, each wired to two of those in the column before."""
    generator, nodes = random.Random(1), {}
    rows = round((count * 1.5) ** 0.5)
    for index in range(count):
        column, row = divmod(index, rows)
        near = range(max(row - 2, 0), min(row + 3, rows))
        sources = [f"n{(column - 1) * rows + each}" for each in near] if column else ["here.uv"]
        wires = {port: generator.choice(sources) for port in "ab"}
        nodes[f"n{index}"] = node("add", **wires) | {"pos": [column * 220, row * 140]}
    return nodes | {
        "here": node("position") | {"pos": [-220, 0]}
    }, f"n{count // 2 // rows * rows + rows // 2}"


def frame_time(step, frames=60):
    """Mean milliseconds from an input event to the end of its repaint."""
    start = now_ms()
    for frame in range(frames):
        step(frame)
        for _ in range(2):  # the scene collects its changes, and then the view paints
            QApplication.processEvents()
    return (now_ms() - start) / frames


def canvas_times(canvas, middle, zoom):
    view, item = canvas.viewport(), canvas.model.nodes[middle]
    canvas.show()
    canvas.fit()
    if zoom:
        canvas.zoom_by(zoom / canvas.zoom)
        canvas.centre(item.pos())
    spin(200)

    def dragging(start, button):
        drag_on(view, start, button=button, release=False)
        wander = [start + QPointF(6 * abs(n % 40 - 20) - 114, n % 7 * 3) for n in range(61)]
        spent = frame_time(lambda n: send_mouse(view, QEvent.MouseMove, wander[n], button))
        release = QEvent.MouseButtonRelease
        return spent + frame_time(lambda _: send_mouse(view, release, wander[-1], button), 1) / 60

    centre = QPointF(view.rect().center())
    return {
        "pan": dragging(centre, MIDDLE),
        "zoom": frame_time(lambda n: turn_wheel(view, centre, 1 if n % 4 in (0, 3) else -1)),
        "drag": dragging(
            canvas.viewportTransform().map(item.pos() + QPointF(80, 12)), Qt.LeftButton
        ),
    }


def canvas(editor):
    """In windows of their own: composing the editor's in software adds a cost that hides growth."""
    graphs = {}
    for count in (100, 1000):
        nodes, middle = lattice(count)
        page = Canvas(Document(read_graph(save(editor.folder / "lattice.graph", nodes))))
        page.resize(editor.window.tabs.size())
        graphs[count] = page, middle
    for zoom in (1, 0.5, 0.43, 0.3, None):
        rounds = {count: [] for count in graphs}
        for _ in range(3):
            for count, (page, middle) in graphs.items():
                rounds[count].append(canvas_times(page, middle, zoom))
                page.hide()
        for gesture in rounds[100][0]:
            few, many = (statistics.median(r[gesture] for r in rounds[n]) for n in graphs)
            where = f"{zoom:.0%}" if zoom else "fit"
            check(
                f"{gesture} at {where}: {many:.1f} ms for 1,000, {few:.1f} for 100", many / few, 3
            )


def hundred_nodes(thumbnails=False):
    nodes = chain(10, "rgba8") | PHOTO
    return {key: each | {"thumbnail": thumbnails and key[-1] == "5"} for key, each in nodes.items()}


def time_to_picture(editor, edit):
    """Milliseconds until the preview has drawn the edit, and the driver's share of them."""
    surface, old, drawn = editor.docks.preview.surface, editor.document.shown.picture, []

    def note():
        if surface.picture is not old:
            drawn.append(now_ms())

    surface.frameSwapped.connect(note)
    start = now_ms()
    edit()
    wait_until(lambda: drawn)
    surface.frameSwapped.disconnect(note)
    counted = (Activity.COMPILE, Activity.KERNEL)
    spans = editor.document.shown.last_good.spans
    return drawn[0] - start, sum(span.duration_ms for span in spans if span.activity in counted)


def new_wire(editor, number):
    editor.canvas.zoom_by(1 / editor.canvas.zoom)
    editor.canvas.centre(target := editor.input(f"n{10 * number + 11}", "b"))
    editor.drag(editor.output(f"n{10 * number + 9}"), target, release=False)
    editor.settle()
    return time_to_picture(editor, lambda: editor.release(target))


def latency(editor):
    editor.open(hundred_nodes())
    total, driver = map(
        statistics.median, zip(*(new_wire(editor, n) for n in range(9)), strict=True)
    )
    check(f"new wire to new picture: {total:.0f} ms, the driver's {driver:.0f}", total / driver, 2)
    before = editor.settle().device.compilations + editor.device.dispatches
    editor.drag(editor.title("n91"), editor.title("n91") + QPointF(0, 200))
    after = editor.settle().device.compilations + editor.device.dispatches
    check("compiles and dispatches for moving a node", after - before, 0)


def type_gain(editor, number, node_id="gain", name="default"):
    editor.click(editor.field(node_id, name))
    enter(str(number))


def responsiveness(editor):
    nodes, last = (
        {"here": node("position"), "gain": parameter(1), "side": parameter(256)},
        "here.uv",
    )
    for index in range(60):
        nodes[f"a{index}"] = node("add", a=last, b="gain")
        nodes[last := f"s{index}"] = node("sin", value=f"a{index}")
    editor.open(nodes | {"result": write(last, "rgba8", size={"parameter": "side"})})
    editor.canvas.zoom_by(1 / editor.canvas.zoom)
    side = 256
    while (
        kernel := editor.settle().document.shown.last_good.spans[-1].duration_ms
    ) < 950 and side < 16384:
        type_gain(editor, side := min(round(side * (1050 / kernel) ** 0.5), 16384), "side")
    ticks, timer = [], QTimer(interval=2)
    timer.timeout.connect(lambda: ticks.append(now_ms()))
    timer.start()
    time_to_picture(editor, lambda: type_gain(editor, 2))
    timer.stop()
    gap, kernel = (
        max(b - a for a, b in pairwise(ticks)),
        editor.document.shown.last_good.spans[-1].duration_ms,
    )
    check(f"longest gap, {gap:.0f} ms, over a kernel of {kernel:.0f} ms", gap / kernel, 0.1)
    drawn, dispatches = (
        len(editor.settle().document.measurements.track.runs),
        editor.device.dispatches,
    )
    for number in range(3, 23):
        type_gain(editor, number)
        spin(10)
    check(
        "pictures drawn for 20 quick edits",
        len(editor.settle().document.measurements.track.runs) - drawn,
        1,
    )
    print(f"dispatches begun for them: {editor.device.dispatches - dispatches}")


def thumbnails(editor):
    """Each edit comes while the side worker is at the thumbnails of the one before."""
    times = {}
    for are_on in (False, True):
        editor.open(hundred_nodes(are_on)).canvas.zoom_by(1 / editor.canvas.zoom)
        times[are_on] = []
        for number in range(25):
            total, _ = time_to_picture(editor, lambda n=number: type_gain(editor, n + 2, "n0", "b"))
            times[are_on].append(total)
            spin(120)
        editor.settle()
    without, beside = map(statistics.median, times.values())
    check(
        f"edit to picture: {beside:.0f} ms with 10 thumbnails, {without:.0f} with none",
        beside / without,
        1.2,
    )


def timeline(editor):
    """100,000 spans, as 20,000 runs of five kernels. In a window of its own, as the canvas is."""
    panel, measurements = (
        editor.open(chain(1, "rgba8") | PHOTO).docks.timeline,
        editor.document.measurements,
    )
    dock, lanes, generator = editor.docks.of[panel], panel.lanes, random.Random(3)

    def run():
        return [Span(Activity.KERNEL, f"k{n}", n, generator.uniform(0.2, 1)) for n in range(5)]

    dock.hide()
    measurements.clear()
    for _ in range(20_000):
        measurements.add(run())
    dock.setFloating(True)
    dock.resize(1200, 280)
    dock.show()
    spin(300)
    middle, whole = QPointF(lanes.rect().center()), measurements.track.end
    for in_view in (100_000, 10_000, 800, 50):

        def aim(length=whole * in_view / 100_000):
            lanes.follow(False)
            lanes.start, lanes.length = (whole - length) / 2, length

        aim()
        times = {"paint": frame_time(lambda _: lanes.update())}
        drag_on(lanes, middle, release=False)
        times["pan"] = frame_time(
            lambda n: send_mouse(lanes, QEvent.MouseMove, middle + QPointF(20 + n, 0))
        )
        send_mouse(lanes, QEvent.MouseButtonRelease, middle)
        aim()
        times["zoom"] = frame_time(
            lambda n: turn_wheel(lanes, middle, 1 if n % 4 in (0, 3) else -1)
        )
        for gesture, spent in times.items():
            check(
                f"ms to {gesture} the timeline, {in_view:,} of 100,000 spans in view", spent, 16.7
            )
    lanes.follow()
    for view in (ProfileView.LANES, ProfileView.COUNT, ProfileView.TRACE):
        panel.show_view(view)
        spent = frame_time(lambda _: measurements.add(run()), 300)
        check(f"ms to add a run to them, in the view {view.value}", spent, 16.7)
    check(
        "ms to show their trace table",
        frame_time(lambda _: panel.show_view(ProfileView.TRACE), 5),
        50,
    )


def resident_megabytes():
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 2**20


def gl_objects(editor):
    """Asks the driver about every name, so that nothing hides from the product's own counts."""
    surface = editor.docks.preview.surface
    surface.makeCurrent()
    gl = surface.context().functions()
    tests = (gl.glIsTexture, gl.glIsBuffer, gl.glIsProgram, gl.glIsShader, gl.glIsFramebuffer)
    count = sum(bool(test(name)) for test in tests for name in range(1, 20_000))
    surface.doneCurrent()
    return count


def leaks(editor):
    nodes = chain(2, "rgba8") | {"photo": texture(path="example:sample.png"), "gain": parameter(1)}
    nodes |= {"n0": node("multiply", a="photo", b="gain") | {"thumbnail": True}}
    editor.open(nodes)
    slider, generator, readings = (
        editor.find(editor.docks.parameters, "gain slider 0"),
        random.Random(2),
        [],
    )
    for quarter in range(1, 5):
        for _ in range(50):
            editor.select(f"n{generator.randrange(1, 20)}")
            time_to_picture(editor, lambda: press("M"))
            for _ in range(5):
                place = (slider.value() + generator.randrange(1, 1000)) % 1000
                time_to_picture(editor, lambda place=place: slider.setValue(place))
            editor.settle()
        readings.append((gl_objects(editor), resident_megabytes()))
        print(
            f"after {250 * quarter:4} slider moves, {50 * quarter:3} structural edits: "
            "{} GL objects, {:.0f} MB".format(*readings[-1])
        )
    check("GL objects gained in the second half", readings[3][0] - readings[1][0], 2)
    check("memory at the end, over that at half way", readings[3][1] / readings[1][1], 1.05)


def main():
    application = application_on_virtual_screen("1920x1080")
    parts = (canvas, latency, responsiveness, thumbnails, timeline, leaks)
    for part in (part for part in parts if part.__name__ in sys.argv or len(sys.argv) == 1):
        with tempfile.TemporaryDirectory() as folder:
            editor = Editor(Path(folder))
            part(editor)
            renderer = editor.device.renderer
            editor.close()
    print(f"{renderer}, {os.cpu_count()} cores, Qt platform {application.platformName()}")
    return int(bool(MISSED))


if __name__ == "__main__":
    sys.exit(main())
