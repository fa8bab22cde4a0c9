"""What released versions promised. Add to these; never change them."""

import numpy as np

import kernelgraph as kg
from support import ROOT, decode

RELEASED = ROOT / "tests" / "released"


def test_format_1_opens_whole(tmp_path):
    kg.load(RELEASED / "version_1.graph").save(tmp_path / "again.graph")
    assert (tmp_path / "again.graph").read_bytes() == (RELEASED / "version_1.graph").read_bytes()


def test_format_1_keeps_its_results(backend):
    outputs = kg.compile(kg.load(RELEASED / "version_1.graph")).run(backend=backend)
    photo = decode(ROOT / "resources" / "examples" / "sample.png")[:320, :480, :3] / 255
    halved = photo * [1, 0.5, 0.25] / 2
    expected = np.dstack([1 - halved[..., 0], halved[..., 1:], np.ones((320, 480))])
    np.testing.assert_allclose(outputs["result"], expected, atol=5e-4)
    u = (np.arange(4) + 0.5) / 4
    np.testing.assert_allclose(outputs["ramp"][1], np.c_[u, u / 2, 0 * u, u**0], atol=1e-6)
    np.testing.assert_array_equal(outputs["sized"], np.full((2, 2, 2), [7, 2**32 - 1]))
