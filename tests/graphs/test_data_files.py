import json
import struct
import warnings
import zlib

import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.app.datafiles import load_contents
from kernelgraph.graphs.files.data import read_data, write_data
from kernelgraph.graphs.formats import to_rgba
from kernelgraph.graphs.runtime.contents import Holding
from support import PUBLIC_IMAGES, needs_public_images, noise


def png(pixels, colour_type):
    """A PNG file, written from the specification."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(
        ">IIBBBBB", *pixels.shape[1::-1], pixels.itemsize * 8, colour_type, 0, 0, 0
    )
    rows = b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in pixels)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def as_read(path):
    image = load_contents(path, Holding())
    return to_rgba(image.format.decode(image.array), 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("colour_type", "channels"),
    [(0, [0, 0, 0]), (4, [0, 0, 0, 1]), (2, [0, 1, 2]), (6, [0, 1, 2, 3])],
)
def test_png_arrives_as_stored_with_straight_alpha(colour_type, channels, dtype, tmp_path):
    stored = noise(19, 37, max(channels) + 1, dtype=dtype)
    (tmp_path / "ein Bild.PNG").write_bytes(png(stored, colour_type))
    expected = np.ones((19, 37, 4))
    expected[..., : len(channels)] = stored[..., channels] / np.iinfo(dtype).max
    np.testing.assert_allclose(as_read(tmp_path / "ein Bild.PNG"), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("orientation", "upright"),
    [(2, np.fliplr), (3, lambda a: np.rot90(a, 2)), (6, lambda a: np.rot90(a, -1)), (8, np.rot90)],
)
def test_orientation_is_applied(orientation, upright, tmp_path):
    import OpenImageIO

    stored = noise(5, 7, 3, dtype=np.uint8)
    buffer = OpenImageIO.ImageBuf(stored)
    buffer.specmod().attribute("Orientation", orientation)
    buffer.write(str(tmp_path / "turned.tif"))
    np.testing.assert_array_equal(read_data(tmp_path / "turned.tif").array, upright(stored))


@needs_public_images
def test_the_public_pictures_read_as_other_decoders_read_them():
    cases = json.loads((PUBLIC_IMAGES / "expected.json").read_text())
    assert len(cases) > 50
    for name, case in cases.items():
        pixels = as_read(PUBLIC_IMAGES / name)
        assert pixels.shape == (case["height"], case["width"], 4), name
        close = {"atol": case["tolerance"], "rtol": 0, "err_msg": name}
        np.testing.assert_allclose(pixels.mean(axis=(0, 1), dtype=float), case["mean"], **close)
        for x, y, *colour in case["probes"]:
            np.testing.assert_allclose(pixels[y, x], colour, **close)


@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [
        *((suffix, np.uint8) for suffix in (".png", ".tif", ".tga", ".bmp", ".webp", ".npy")),
        *((suffix, dtype) for suffix in (".exr", ".tiff", ".NPY") for dtype in ("f2", "f4")),
    ],
)
def test_lossless_formats_keep_every_number(suffix, dtype, tmp_path):
    pixels = noise(19, 37, 4, dtype=np.dtype(dtype))
    pixels = np.maximum(pixels, 1) if dtype is np.uint8 else pixels * 100 - 50
    write_data(tmp_path / f"out{suffix}", pixels)
    np.testing.assert_array_equal(read_data(tmp_path / f"out{suffix}").array, pixels)


@pytest.mark.parametrize(
    "suffix", [".png", ".jpg", ".tif", ".exr", ".hdr", ".tga", ".bmp", ".webp"]
)
@pytest.mark.parametrize(
    ("value", "expected"), [(0.5, [0.5, 0.5, 0.5, 1]), ([0.25, 0.5], [0.25, 0.5, 0, 1])]
)
def test_one_and_two_channels_look_the_same_when_read_back(value, expected, suffix, tmp_path):
    write_data(tmp_path / f"out{suffix}", np.full((8, 8, *np.shape(value)), value, np.float32))
    np.testing.assert_allclose(as_read(tmp_path / f"out{suffix}")[3, 3], expected, atol=0.01)


def test_floats_go_to_16_bit_png_and_losses_are_announced(tmp_path):
    pixels = noise(5, 7, 4)
    with warnings.catch_warnings(action="error"):
        write_data(tmp_path / "a.png", pixels)
    np.testing.assert_allclose(as_read(tmp_path / "a.png"), pixels, atol=0.51 / 65535)
    with pytest.warns(kg.Notice, match="clipped"):
        write_data(tmp_path / "a.png", pixels * 2)
    with pytest.warns(kg.Notice, match="alpha"):
        write_data(tmp_path / "a.jpg", pixels)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".exr", ".npy"])
def test_a_cut_off_file_is_refused(suffix, tmp_path):
    path = tmp_path / f"half{suffix}"
    write_data(path, noise(64, 64, 3, dtype=np.uint8))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(kg.FileError, match=path.name):
        read_data(path)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(kg.FileError, match="a.npy.*no array of numbers"):
        read_data(tmp_path / "a.npy")


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,40\n",
        "\ufeff1.5, -2\r\n\r\n3, 4e1\r\n,\r\n",
        "Heights\nleft;right\n1,5;-2\n3;40",
        '"1,5","-2"\n"3","40"\n',
        "sep=;\n1.5;-2;\n3;40;\n",
        "# heights\n1.5\t\u22122\n3\t40\n",
        "1.5  -2\n3   40\n",
    ],
)
def test_csv_as_people_save_it(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_data(tmp_path / "a.csv").array.tolist() == [[1.5, -2], [3, 40]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2\n3\n", "line 2"),
        ("1,2\n3,x\n", "line 2: 'x'"),
        ("1,,2\n", "line 1"),
        ("1,234;5\n", "thousands"),
        ("1.234,5;5\n", "thousands"),
        ("a,b\n", "no rows"),
    ],
)
def test_a_doubtful_csv_is_refused(text, cause, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(kg.FileError, match=f"a.csv.*{cause}"):
        read_data(tmp_path / "a.csv")


@pytest.mark.parametrize("dtype", [np.float32, np.uint32, np.int32])
@pytest.mark.parametrize("shape", [(5, 7), (5, 1), (1, 1)])
def test_csv_keeps_every_digit(shape, dtype, tmp_path):
    values = noise(*shape, dtype=dtype)
    write_data(tmp_path / "a.csv", values)
    np.testing.assert_array_equal(
        np.loadtxt(tmp_path / "a.csv", dtype, delimiter=",", ndmin=2), values
    )
    np.testing.assert_array_equal(read_data(tmp_path / "a.csv").array.astype(dtype), values)


@pytest.mark.parametrize("text", ["1,2\n#DIV/0!,4\n", "x\n#N/A\n1\n", "1;2\n#WERT!;3\n"])
def test_a_failed_formula_is_no_comment(text, tmp_path):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(kg.FileError, match="line 2: '#"):
        read_data(tmp_path / "sheet.csv")
