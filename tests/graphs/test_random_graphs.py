"""Random graphs give one result on a device, on NumPy, and after saving and loading.

KERNELGRAPH_FUZZ=50 runs about 50 times as many, from seeds that belong to that number. With `-s`,
each test prints what it has compared. `random_graphs.build` makes a failing case again.
"""

import math
import os
from collections import Counter
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings

import random_formulas
from agreement import hold_equal
from kernelgraph.graphs.model.fileformat import format_graph, read_graph
from kernelgraph.nodes import LIBRARY
from random_graphs import Case, build, cases, used_types
from random_recipes import KINDS, RECIPES
from support import buffer, node, noise, save, write_buffer

MULTIPLIER = int(os.environ.get("KERNELGRAPH_FUZZ") or 1)
# A long run goes in rounds, as no single test may take minutes.
ROUNDS = [f"{MULTIPLIER}.{number}" for number in range(math.ceil(MULTIPLIER / 5))]
GRAPHS_A_ROUND = 6 * min(MULTIPLIER, 5)
KINDS_A_GRAPH = 16
FORMULAS_A_GRAPH = 40
MOST_SHRINKS = 30
BACKENDS = os.environ.get("KERNELGRAPH_TEST_BACKENDS", "gl,wgpu").split(",")


@pytest.fixture(params=[name for name in BACKENDS if name != "numpy"])
def device(request):
    return request.param


def require_substance(counts):
    print(dict(counts))
    assert counts["loose"] < 0.3 * counts["graphs"]
    assert counts["outputs end to end"] > 0.4 * counts["outputs"]
    assert counts["probed"] > 0


@pytest.mark.parametrize("round_", ROUNDS)
def test_every_node_agrees_among_others(round_, device):
    random, counts, used = Random(round_), Counter(), set()
    # Some recipes make several types of node at once.
    kinds = list({RECIPES.get(kind, kind): kind for kind in KINDS}.values())
    random.shuffle(kinds)
    while kinds:
        plan, kinds = [(kind, 0) for kind in kinds[:KINDS_A_GRAPH]], kinds[KINDS_A_GRAPH:]
        case = build(random.getrandbits(32), plan)
        counts += checked(case, device, "numpy")
        used |= used_types(case.graph)
    for kind in sorted(LIBRARY.keys() - used):  # it was in a loop's idle part, or muted
        case = build(random.getrandbits(32), [(kind, number) for number in range(3)])
        assert kind in used_types(case.graph), f"{kind} needs a recipe in random_recipes.py"
        counts += checked(case, device, "numpy")
    require_substance(counts)


def test_a_scatter_onto_rounded_values_is_no_disagreement(device, tmp_path):
    nodes = {
        "data": buffer(),
        "wave": node("sin", value="data"),
        "sums": node("scatter", {"mode": "add", "size": [200]}, base="wave", at=0, value="data"),
        "result": write_buffer("sums"),
    }
    graph = read_graph(save(tmp_path / "g.graph", nodes))
    case = Case(graph, {"data": noise(200) * 20}, steps=1, live=False, seed=0, plan=())
    assert hold_equal(case, device, "numpy")["outputs"] == 1


def test_a_length_that_rounding_decides_is_not_held_end_to_end(device, tmp_path):
    nodes = {
        "data": buffer(),
        "wave": node("sin", value="data"),
        "low": node("less", a="wave", b=0),
        "kept": node("append", value="data", condition="low"),
        "result": write_buffer("kept.length"),
    }
    graph = read_graph(save(tmp_path / "g.graph", nodes))
    case = Case(graph, {"data": noise(200) * 1e9}, steps=1, live=False, seed=0, plan=())
    counts = hold_equal(case, device, "numpy")
    assert (counts["outputs"], counts["outputs end to end"]) == (1, 0)


def checked(case, device, debugs_on):
    try:
        return hold_equal(case, device, debugs_on)
    except Exception as error:
        error.add_note(f"in {case}")
        raise


@pytest.mark.parametrize("round_", ROUNDS)
def test_random_graphs_agree(round_, device):
    counts, failed, shrinks = Counter(), set(), Counter()

    @seed(round_)
    @settings(
        max_examples=GRAPHS_A_ROUND,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        # The phase that explains traces every line, which makes shrinking too slow.
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
    )
    @given(cases())
    def agrees(case):
        key = case.seed, case.plan
        # Each try compiles shaders, so shrinking to the end would take too long.
        shrinks["tried"] += bool(failed)
        if shrinks["tried"] > MOST_SHRINKS and key not in failed:
            return
        note(format_graph(case.graph))
        try:
            counts.update(hold_equal(case, device, device if case.seed % 4 == 0 else "numpy"))
        except Exception as error:
            if not failed:
                print(f"{error!r} in {case}", flush=True)  # even if shrinking runs out of time
            failed.add(key)
            raise

    agrees()
    require_substance(counts)


@pytest.mark.parametrize("forms", ["ALL", "LIMITS"])
@pytest.mark.parametrize("round_", ROUNDS)
def test_exact_formulas_are_equal(round_, forms, device):
    """Whole graphs seldom hold the constants on which a driver's algebra goes wrong."""
    random, forms = Random(round_), getattr(random_formulas, forms)
    for _ in range(2 * GRAPHS_A_ROUND):
        formulas = random_formulas.typed_formulas(random, forms, FORMULAS_A_GRAPH)
        assert random_formulas.disagreements(formulas, device) == []
