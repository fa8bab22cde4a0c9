"""Lab, and the kinds of TIFF that take the `tiff` extra."""

import itertools
import sys
from contextlib import suppress

import numpy as np
import pytest

import kernelgraph as kg
from encoders import tiff
from kernelgraph.graphs.files.images import read_image
from pictures import as_read, colours, levels
from support import noise

PALETTE = colours(256)
COLOR_MAP = PALETTE.T.astype(np.uint16) * 257
WITH_ALPHA = tiff(levels(2), 3, tags={320: COLOR_MAP.ravel().tolist(), 338: [2]})
# sRGB's black, middle grey, white and primaries, under D50, as in CSS Color 4.
LAB = [[0, 0, 0], [53.585, 0, 0], [100, 0, 0]]
LAB += [[54.291, 80.805, 69.891], [87.819, -79.271, 80.995], [29.568, 68.287, -112.03]]
SRGB = [[0, 0, 0], [128 / 255] * 3, [1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.fixture
def imwrite():
    pytest.importorskip("imagecodecs")
    return pytest.importorskip("tifffile").imwrite


@pytest.mark.parametrize("photometric", [8, 9], ids=["cie", "icc"])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_lab_arrives_as_srgb(photometric, has_alpha, path):
    for step, kind, count, tolerance in ((1, "u1", 3, 1 / 255), (256, "u2", 6, 0.01)):
        top = 256 * step - 1
        lab = np.array([LAB[:count]]) * [
            (top if photometric == 8 else 255 * step) / 100,
            step,
            step,
        ]
        lab += [0, 128 * step, 128 * step] if photometric == 9 else 0
        stored = np.dstack([lab.round() % (top + 1), np.full((1, count), top / 5)]).astype(kind)
        tags = {338: [2]} if has_alpha else {}
        path.write_bytes(tiff(stored[..., : 3 + has_alpha], photometric, tags=tags))
        expected = np.c_[SRGB[:count], [0.2 if has_alpha else 1] * count]
        np.testing.assert_allclose(as_read(path)[0], expected, atol=tolerance)


@pytest.mark.parametrize("compression", ["zstd", "lzma", "lzw"])
def test_every_layout_of_a_compression_keeps_its_numbers(compression, imwrite, path):
    kinds = ["u1", "u2", "i2", "u4", "f2", "f4", "f8"]
    for kind, count, tile, is_planar, order in itertools.product(
        kinds, (1, 3), (None, (16, 16)), (False, True), "<>"
    ):
        pixels = (noise(21, 37, count) * 250).astype(kind)
        layout = {"planarconfig": "separate"} if is_planar and count > 1 else {}
        imwrite(
            path,
            (np.moveaxis(pixels, 2, 0) if layout else pixels).squeeze(),
            photometric="rgb" if count > 1 else "minisblack",
            compression=compression,
            predictor=is_planar,
            tile=tile,
            byteorder=order,
            **layout,
        )
        np.testing.assert_array_equal(read_image(path)[0], pixels, strict=True)


def test_colour_models_arrive_as_they_do_in_common_compressions(imwrite, path):
    four = levels(4)
    inks = (1 - four[..., :3] / 255) * (1 - four[..., 3:] / 255)
    for stored, options, expected in [
        (four[..., 0], {"photometric": "miniswhite"}, 1 - four[..., :1] / 255),
        (four[..., 0] > 99, {"photometric": "minisblack"}, four[..., :1] > 99),
        (four[..., 0] > 99, {"photometric": "miniswhite"}, four[..., :1] <= 99),
        (four[..., 0], {"colormap": COLOR_MAP}, PALETTE[four[..., 0]] / 255),
        (four, {"photometric": "separated"}, inks),
        (four, {"photometric": "rgb", "extrasamples": ["unassalpha"]}, four / 255),
    ]:
        imwrite(path, stored, compression="zstd", **options)
        pixels = as_read(path)[..., : expected.shape[2]]
        np.testing.assert_allclose(pixels, expected, atol=0.51 / 255, err_msg=str(options))


def test_a_palette_with_alpha(imwrite, path):
    path.write_bytes(WITH_ALPHA)
    index, alpha = levels(2).transpose(2, 0, 1)
    np.testing.assert_array_equal(read_image(path)[0], np.dstack([PALETTE[index], alpha]))


def test_without_the_extra_it_says_what_to_install(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    path.write_bytes(WITH_ALPHA)
    with pytest.raises(kg.FileError, match="a.tif.*palette and alpha.*pip install tifffile"):
        read_image(path)


@pytest.mark.filterwarnings("ignore::kernelgraph.Notice")
def test_damage_gives_one_message_or_a_picture(imwrite, path, capfd):
    imwrite(path, levels(3), compression="zstd", tile=(16, 16), metadata=None)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    path.write_bytes(whole[:-9])
    with pytest.raises(kg.FileError, match="cut off"):
        read_image(path)
    path.write_bytes(whole.replace(b"\x28\xb5\x2f\xfd", b"none"))
    with pytest.raises(kg.FileError, match="damaged"):
        read_image(path)
    for data in (whole, WITH_ALPHA) * 300:
        spoilt = np.frombuffer(data, np.uint8).copy()
        spoilt[random.integers(8, 260, 2)] = random.integers(0, 256, 2)
        path.write_bytes(spoilt.tobytes())
        with suppress(kg.FileError):
            assert read_image(path)[0].ndim == 3
    assert capfd.readouterr().err == ""


def test_lab_under_a_stated_white(imwrite, path):
    blue_in_d65 = np.array([[[32.30 * 655.35, 79.19 * 256, 65536 - 107.86 * 256]]]).astype("u2")
    white = (318, 5, 2, (3127, 10000, 3290, 10000))
    for stored in (blue_in_d65, blue_in_d65.view("i2")):
        imwrite(path, stored, photometric="cielab", extratags=[white])
        np.testing.assert_allclose(as_read(path)[0, 0], [0, 0, 1, 1], atol=0.01)


@pytest.mark.parametrize(
    "tags",
    [{256: 16000, 257: 16000}, {257: 64}, {325: (0, 0, 0, 0)}, {258: (8, 8, 8)}],
    ids=["huge", "taller", "no bytes", "no such type"],
)
def test_a_header_that_its_data_does_not_fill_is_refused(tags, imwrite, path):
    import tifffile

    imwrite(path, noise(32, 32, 3), photometric="rgb", compression="zstd", tile=(16, 16))
    with tifffile.TiffFile(path, mode="r+b") as file:
        for tag, value in tags.items():
            file.pages[0].tags[tag].overwrite(value)
    with pytest.raises(kg.FileError, match="damaged|more pixels than it holds"):
        read_image(path)


@pytest.mark.parametrize(
    ("stored", "photometric"),
    [(noise(4, 4, 3), "cielab"), (noise(4, 4, 4), "separated"), (levels(3), "ycbcr")],
)
def test_colours_that_cannot_be_converted_are_refused(stored, photometric, imwrite, path):
    imwrite(path, stored, photometric=photometric, compression="zstd")
    with pytest.raises(kg.FileError, match="supported"):
        read_image(path)
