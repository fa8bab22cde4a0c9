"""From a TIFF's Lab to sRGB. OpenImageIO's own conversion leaves greys yellow."""

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.formats import to_srgb

_D65 = 0.3127, 0.3290
_XYZ_TO_CONES = np.array(  # Bradford's
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_XYZ_TO_SRGB = np.array(
    [
        [3.2409699, -1.5373832, -0.4986108],
        [-0.9692436, 1.8759675, 0.0415551],
        [0.0556301, -0.2039770, 1.0569715],
    ]
)


def lab_to_srgb(stored: Array, is_offset: bool, white: tuple[float, float]) -> Array:
    """`stored` is unsigned. Its a and b are offset by half the range, or in two's complement."""
    lab = stored / 256 ** (stored.itemsize - 1)
    if is_offset:
        lightness, opponents = lab[..., 0] / 2.55, lab[..., 1:] - 128
    else:
        lightness = stored[..., 0] * (100 / np.iinfo(stored.dtype).max)
        opponents = (lab[..., 1:] + 128) % 256 - 128
    y = (lightness + 16) / 116
    roots = np.stack([y + opponents[..., 0] / 500, y, y - opponents[..., 1] / 200], axis=-1)
    xyz = np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * (108 / 841)) * _xyz(*white)
    gains = (_XYZ_TO_CONES @ _xyz(*_D65)) / (_XYZ_TO_CONES @ _xyz(*white))
    adapting = np.linalg.solve(_XYZ_TO_CONES, gains[:, None] * _XYZ_TO_CONES)
    return to_srgb(xyz @ (_XYZ_TO_SRGB @ adapting).T)


def _xyz(x: float, y: float) -> Array:
    return np.array([x / y, 1, (1 - x - y) / y])
