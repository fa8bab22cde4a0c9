import json
import os
import re
import struct
import subprocess
import sys

import numpy as np
import pytest

import kernelgraph as kg
from encoders import bmp, exr, gif, hdr, jpeg, png, tga, tiff
from kernelgraph.graphs.files.data import read_data
from pictures import PICTURES, as_read, colours, levels
from support import PUBLIC_IMAGES, needs_public_images, noise

KINDS = sorted({each.name.rpartition(".")[2] for each in PICTURES})


def of_kind(kind):
    return [each for each in PICTURES if each.name.endswith(f".{kind}")]


def saved(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_every_variant_of_a_format_reads_as_it_was_built(kind, tmp_path):
    for picture in of_kind(kind):
        pixels = as_read(saved(tmp_path / picture.name, picture.data))
        assert pixels.shape == picture.rgba.shape, picture.name
        np.testing.assert_allclose(
            pixels, picture.rgba, atol=picture.tolerance, rtol=1e-6, err_msg=picture.name
        )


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


@pytest.mark.parametrize("kind", KINDS)
def test_the_content_decides_whatever_the_name(kind, tmp_path):
    picture = of_kind(kind)[-1]
    for name in (f"ein Bild 画像 %d.{kind.upper()}", "a.png", "a.tga", "a.heic", "no extension"):
        pixels = as_read(saved(tmp_path / name, picture.data))
        np.testing.assert_allclose(pixels, picture.rgba, atol=picture.tolerance, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_file_is_refused_in_one_message(kind, tmp_path, capfd):
    # These end in more than their pixels.
    for picture in (p for p in of_kind(kind) if not p.name.endswith("pages.tif")):
        length = (
            min(len(picture.data), picture.values.size // 2) if kind == "tga" else len(picture.data)
        )
        for cut in (0, 20, length // 2, length - 8):
            with pytest.raises(kg.FileError, match=f"cannot read .*{picture.name}: "):
                read_data(saved(tmp_path / picture.name, picture.data[:cut]))
    # OpenEXR's older reader, which chroma needs, prints its own.
    assert [line for line in capfd.readouterr().err.splitlines() if "chroma" not in line] == []


def test_a_jpeg_with_stray_bytes_reads_unless_it_is_cut_off_too(tmp_path):
    stored = levels(1)
    data = jpeg(stored).replace(b"\xff\xc0", b"\0\0\xff\xc0", 1)
    with pytest.warns(kg.Notice, match="extraneous"):
        pixels = read_data(saved(tmp_path / "a.jpg", data)).array
    np.testing.assert_array_equal(pixels[::8, ::8], stored)
    with pytest.raises(kg.FileError, match="cut off"):
        read_data(saved(tmp_path / "a.jpg", data[:-99]))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.png", b"", "empty"),
        ("a.npy", b"", "empty"),
        ("a.png", b"<html>not found</html>", "no picture"),
        ("a.null", b"some text", "no picture"),
        ("a.jpg", b"\0\0\0\x18ftypheic" + bytes(40), "HEIC is not supported"),
        ("a.jpg", b"\0\0\0\x18ftypavif" + bytes(40), "AVIF is not supported"),
        ("a.NEF", tiff(levels(3), 2), "camera RAW is not supported"),
        ("a.jpg", jpeg(levels(1))[:-99] + b"\xff\xd9", "damaged"),
        ("a.tif", tiff(levels(1), 1, tags={259: [34712]}), "compression is not supported"),
        (
            "a.tif",
            tiff(noise(4, 4, 1, dtype="f8"), 1, tile=16, tags={259: [34887]}),
            "64-bit tiles",
        ),
        ("a.tga", tga(levels(1), 1, palette=colours(9, 4)), "outside its palette"),
        ("a.r16", bytes(24), "width and height in its name"),
        ("a.raw", bytes(9), "no square of 16-bit"),
        ("a.npy", b"PK\3\4" + bytes(40), ".npz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(name, data, cause, tmp_path):
    with pytest.raises(kg.FileError, match=f"{name}.*{cause}"):
        read_data(saved(tmp_path / name, data))


@pytest.mark.skipif(sys.platform != "linux", reason="needs pipes and any bytes as names")
def test_a_pipe_and_a_name_in_an_old_encoding_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(kg.FileError, match="pipe.png: it is a pipe"):
        read_data(tmp_path / "pipe.png")
    with pytest.raises(kg.FileError, match="UTF-8; rename it"):
        read_data(saved(tmp_path / os.fsdecode(b"\xe9t\xe9.png"), png(levels(1), 0)))


@pytest.mark.parametrize(
    ("name", "shape"),
    [("a.r16", (33, 33)), ("tile_2x3.RAW", (8, 8)), ("a_16x4.r16", (4, 16)), ("7×5.raw", (5, 7))],
)
def test_a_raw_heightmap_is_square_unless_its_name_says_otherwise(name, shape, tmp_path):
    heights = noise(*shape, dtype=np.uint16)
    path = saved(tmp_path / name, struct.pack(f"<{heights.size}H", *heights.flat))
    np.testing.assert_allclose(as_read(path)[..., 0], heights / 65535, atol=1e-7)


def npy(header, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


def npy_of(descr, shape):
    return npy(repr({"descr": descr, "fortran_order": False, "shape": shape}), bytes(8))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy_of("<f4", (1000, 1000)), "cut off"),
        (npy_of("<f4", (-1, -2)), "its shape is"),
        (npy_of("<f4", (0, 10**30)), "no array"),
        (npy_of("no type", (1,)), "no array"),
        (npy("{[]: 1}"), "no array"),
        (npy("(" * 500), "no array"),
        (npy("-" * 5000 + "1"), "no array|memory"),
    ],
    ids=range(7),
)
def test_a_bad_array_header_is_named(data, cause, tmp_path):
    with pytest.raises(kg.FileError, match=f"a.npy.*({cause})"):
        read_data(saved(tmp_path / "a.npy", data))


@pytest.mark.parametrize("name", ["a.npy", "a.png"])
@pytest.mark.parametrize("dtype", [object, [("field", object)]])
def test_pickles_are_never_loaded(name, dtype, tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    with (tmp_path / name).open("wb") as file:
        np.save(file, np.array([(Marker(),)], dtype))
    with pytest.raises(kg.FileError, match=f"{name}.*pickled"):
        read_data(tmp_path / name)
    assert not (tmp_path / "unpickled").exists()


def claiming(data, layout, side):
    """The file of a 21 x 19 picture, with another size in its header."""
    sizes = [struct.pack(layout, *each) for each in ((21, 19), (19, 21), (152, 168))]
    return data.replace(next(filter(data.__contains__, sizes)), struct.pack(layout, side, side))


_READ_ALL = """
import pathlib, re, sys
from kernelgraph.graphs.files.data import FileError, read_data
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read_data(path)
    except FileError as error:
        print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_huge_claim_is_refused_before_its_memory_is_taken(tmp_path):
    grey, files = levels(1), {}
    coded_bmp = bytearray(bmp([b"\0\1"] * 19, 21, 8, palette=colours(2)))
    coded_bmp[30] = 1
    for side in (20_000, 60_000):
        plane = {"Y": grey[..., 0].astype("f2")}
        dds = b"DDS " + struct.pack(
            "<4I56x2I4s20xI16x", 124, 0x1007, side, side, 32, 4, b"DXT1", 0x1000
        )
        files |= {
            f"{side}.png": png(grey, 0, interlaced=True, claimed=(side, side)),
            f"{side}.jpg": claiming(jpeg(grey, progressive=True), ">HH", side),
            f"{side}.tif": tiff(grey, 1, tags={256: [side], 257: [side], 278: [side], 259: [8]}),
            f"{side}_tile.tif": tiff(grey, 1, tile=32, tags={322: [side], 323: [side], 259: [8]}),
            f"{side}.exr": exr(plane, display=(0, 0, side, side)),
            f"{side}.tga": claiming(tga(grey, 11), "<HH", side),
            f"{side}_palette.tga": claiming(tga(grey, 9, palette=colours(256, 4)), "<HH", side),
            f"{side}.bmp": claiming(bytes(coded_bmp), "<ii", side),
            f"{side}.gif": claiming(gif(levels(1, 7)[..., 0], colours(128)), "<HH", side),
            f"{side}.hdr": hdr(levels(4), f"-Y {side} +X {side}"),
            f"{side}.pgm": f"P5 {side} {side} 255 ".encode() + bytes(99),
            f"{side}.dds": dds + bytes(99),
            f"{side}.npy": npy_of("<f4", (side, side, 4)),
        }
    files |= {"a.psd": b"8BPS" + struct.pack(">H6xHIIHH12xH99x", 1, 3, 20_000, 20_000, 8, 3, 0)}
    files |= {"no_bytes.npy": npy_of("|V0", (10**12,))}
    for name, data in files.items():
        saved(tmp_path / name, data)
    done = subprocess.run(
        [sys.executable, "-P", "-c", _READ_ALL, tmp_path], capture_output=True, text=True
    )
    *messages, peak_kilobytes = done.stdout.splitlines()
    assert [each for each in messages if not re.search("the limit|claims far", each)] == []
    assert len(messages) == len(files) and int(peak_kilobytes) < 300_000
