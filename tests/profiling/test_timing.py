"""What is counted and reported. How long things take is for the benchmarks."""

import csv
import json

import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.graphs.runtime.gl import entry_points
from kernelgraph.graphs.runtime.headless import device_thread
from kernelgraph.graphs.timing import recorder as recording
from kernelgraph.graphs.timing.recorder import Recorder
from kernelgraph.graphs.timing.reports import cell_text, count_table, trace_table
from kernelgraph.graphs.timing.spans import Activity, Span
from support import compiled, next_state, node, noise, save, state, texture, write

TWO = {
    "photo": texture(),
    "small": write("photo", size=[3, 3], kernel="=first"),
    "result": write("photo", kernel="second"),
}


def test_a_jobs_profiler_is_enabled_asked_printed_and_cleared(backend, capsys):
    with compiled(TWO).bind({"photo": noise(20, 40)}, backend=backend) as job:
        profiler = job.profiler
        job.step(3)
        assert (profiler.enabled, profiler.kernels()) == (False, [])
        with pytest.raises(kg.DataError, match=r"off until you call enable\(\)"):
            profiler.kernel("second")
        profiler.enable()
        job.step(700)
        job.step(5, kernel="second")
        profiler.disable()
        job.step(2)
        times = profiler.kernel("second")
        assert (times.count, times.warm_up_count, profiler.kernel("=first").count) == (705, 0, 700)
        assert 0 < times.min_ms <= times.median_ms <= times.p95_ms <= times.max_ms
        assert sum(each.percent for each in profiler.kernels()) == pytest.approx(100)
        profiler.print()
        profiler.print("trace")
        printed = capsys.readouterr().out
        assert (
            printed.count("\nsecond ") == 706 and "p95 ms" in printed and "timestamp ms" in printed
        )
        with pytest.raises(kg.DataError, match="did you mean 'trace'"):
            profiler.table("trase")
        profiler.clear()
        assert profiler.kernels() == []
        profiler.enable()
        job.step(4)
    assert profiler.kernel("second").count == 4


def test_a_kernels_first_run_is_set_apart(backend):
    nodes = {"x": state(1, size=4), "more": node("add", a="x", b=1), "on": next_state("x", "more")}
    with compiled(nodes, simulation={"substeps": 3}).bind(backend=backend) as job:
        job.profiler.enable()
        job.step(10)
        counts = [(each.name, each.count, each.warm_up_count) for each in job.profiler.kernels()]
    assert counts == [("x initial", 0, 1), ("x", 29, 1)]


def test_timing_never_waits_for_a_stamp_while_steps_are_queued(monkeypatch):
    gl = device_thread().device.gl
    ask, arrived = gl.query_result, set()

    def asked(query, what, result):
        assert what == entry_points.QUERY_RESULT_AVAILABLE or arrived, "it asked for a late one"
        ask(query, what, result)
        if what == entry_points.QUERY_RESULT_AVAILABLE and not arrived:
            result._obj.value = 0

    with compiled(TWO).bind({"photo": noise(4, 4)}, backend="gl") as job:
        monkeypatch.setattr(gl, "query_result", asked)
        job.profiler.enable()
        job.step(400)
        device_thread().call(lambda: arrived.add("all"))
        assert job.profiler.kernel("second").count == 399


def test_statistics_agree_with_numpy_and_outlast_the_history(monkeypatch):
    monkeypatch.setattr(recording, "MOST_SPANS", 50)
    recorder, times = Recorder(), (noise(400) + 1).tolist()
    recorder.append(Span(Activity.KERNEL, "a", 0, 900, is_warm_up=True))
    recorder.append(Span(Activity.UPLOAD, "a", 0, 70))
    for time in times:
        recorder.append(Span(Activity.KERNEL, "a", 0, time))
        recorder.append(Span(Activity.KERNEL, "b", 0, 3 * time))
    a, _ = recorder.kernels()
    expected = [min(times), np.mean(times), max(times), sum(times), 25, np.median(times)]
    found = [a.min_ms, a.avg_ms, a.max_ms, a.total_ms, a.percent, a.median_ms, a.p95_ms]
    assert found == pytest.approx([*expected, np.percentile(times, 95)])
    assert (a.count, a.warm_up_count, a.warm_up_ms, len(recorder.spans())) == (400, 1, 900, 50)
    assert trace_table(recorder).note == "These are the last 50 runs of 800."
    assert [row[1] for row in trace_table(recorder, 2).rows] == [times[-1], 3 * times[-1]]
    records = count_table(recorder, {"a": a.median_ms / 2, "gone": 1.0}).records()
    changes = {each["name"]: each["change_percent"] for each in records}
    assert changes == {"a": pytest.approx(100), "b": None, "gone": None}


def test_no_time_reads_zero():
    (recorder := Recorder()).append(Span(Activity.KERNEL, "setup", 0, 9, is_warm_up=True))
    assert count_table(recorder).records()[0]["total_ms"] is None
    assert [cell_text(ms) for ms in (1234.56, 0.5, 0.00004, 1e-6)] == [
        "1235",
        "0.5000",
        "0.0000400",
        "0.0000010",
    ]


def test_grayscale_has_a_count_of_100_and_groups_that_cover_the_picture(cli, tmp_path):
    np.save(tmp_path / "photo.npy", noise(640, 640, 4, dtype=np.uint8))
    arguments = (
        "profile",
        "example:grayscale",
        "--repeat",
        100,
        "--in",
        f"photo={tmp_path}/photo.npy",
    )
    report = json.loads(cli(*arguments, "--mode", "trace", "--json", "--backend", "gl")[1])
    (kernel,) = report["kernels"]
    assert (kernel["count"], kernel["warm_up_count"], len(report["trace"])) == (100, 2, 100)
    covered = np.multiply(kernel["groups"][:2], kernel["elements_per_group"])
    assert covered.tolist() == [640, 640] and kernel["groups"][2] == 1
    assert all(run["time_ms"] > 0 and run["groups"] == kernel["groups"] for run in report["trace"])
    ends = [run["timestamp_ms"] + run["time_ms"] for run in report["trace"]]
    assert all(
        run["timestamp_ms"] >= end - 1e-6
        for run, end in zip(report["trace"][1:], ends, strict=False)
    )


def test_exports(cli, tmp_path):
    np.save(tmp_path / "photo.npy", noise(4, 4))
    graph = save(tmp_path / "g.graph", TWO | {"photo": texture(path="photo.npy")})
    files = ("--csv", tmp_path / "t.csv", "--trace-file", tmp_path / "t.json")
    report = json.loads(
        cli("profile", graph, "--repeat", 3, "--json", "--backend", "gl", *files)[1]
    )
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert {row["kernel"]: float(row["total_ms"]) for row in rows} == {
        name.replace("=", "'="): total
        for name, total in ((k["name"], k["total_ms"]) for k in report["kernels"])
    }
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    spans = [(event["cat"], tracks[event["tid"]]) for event in events if event["ph"] == "X"]
    assert (spans.count(("kernel", "second")), spans.count(("warm-up", "second"))) == (3, 2)
    assert {("upload", "upload"), ("download", "download")} <= set(spans)
    ends = {e["cat"]: e["ts"] + e["dur"] for e in events if e["ph"] == "X"}
    assert ends["upload"] < ends["warm-up"] < ends["kernel"] < ends["download"]


def test_a_baseline_is_an_earlier_report(cli, tmp_path):
    arguments = ("profile", "example:gradient", "--repeat", 3, "--json")
    (tmp_path / "before.json").write_text(before := cli(*arguments)[1], encoding="utf-16")
    (now,) = json.loads(cli(*arguments, "--baseline", tmp_path / "before.json")[1])["kernels"]
    assert now["baseline_ms"] == json.loads(before)["kernels"][0]["median_ms"]
    assert now["change_percent"] == pytest.approx(100 * now["median_ms"] / now["baseline_ms"] - 100)
    text = cli(*arguments[:-1], "--mode", "trace", "--baseline", tmp_path / "before.json")[1]
    assert "change %" in text and "timestamp ms" in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ('{\n"kernels": [,', "JSON at line 2"),
        ('{"kernels": []}', "no kernels"),
        ('{"kernels": [1]}', "kernel 1 has no name"),
        ('{"kernels": [{"name": "a", "median_ms": true}]}', "kernel 'a' is not a number"),
        ('{"kernels": [{"name": "a", "median_ms": 0}]}', "kernel 'a' is not a number"),
        ('{"kernels": [{"name": "a", "avg_ms": 1}, {"name": "a", "avg_ms": 2}]}', "'a' twice"),
    ],
)
def test_a_bad_baseline_is_named_with_its_fault(cli, tmp_path, text, cause):
    (tmp_path / "other.json").write_text(text)
    status, _, errors = cli("profile", "example:gradient", "--baseline", tmp_path / "other.json")
    assert status == 1 and "other.json is not what" in errors and cause in errors


def test_the_csv_of_limits_has_the_figures_and_a_bad_path_loses_none(cli, tmp_path):
    arguments = ("profile", "example:gradient", "--repeat", 2, "--limits", "--csv")
    cli(*arguments, tmp_path / "t.csv")
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert int(row["bytes"]) == 640 * 480 * 4
    status, printed, errors = cli(*arguments, tmp_path / "no" / "t.csv")
    assert status == 1 and "bound by" in printed and "folder does not exist" in errors
