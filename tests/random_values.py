"""Random numbers, settings and data, for random graphs."""

import numpy as np

from kernelgraph.graphs.composites import Composite
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.formats import FORMATS
from kernelgraph.graphs.nodekit.settings import SettingKind

_PLAIN = (0, 1, 2, 3, -1, 0.5, 0.25, -0.5, 8)
_EXTREMES = {
    Scalar.FLOAT: (0.0, -0.0, 1, -1, 1e-9, 1e20, -3e38, 1e-40, 65520, 2**24 + 2, 2**31, -(2**31)),
    Scalar.INT: (0, -1, 31, 32, 2**31 - 1, -(2**31), 2**24 + 1, -(2**16)),
    Scalar.UINT: (0, 31, 32, 2**31, 2**32 - 1, 2**24 + 1, 2654435761),
}


def number(random, scalar):
    if scalar is Scalar.BOOL:
        return random.random() < 0.5
    if random.random() < 0.04:
        return random.choice(_EXTREMES[scalar])
    if scalar is Scalar.FLOAT:
        return random.choice(_PLAIN) if random.random() < 0.5 else round(random.uniform(0, 1.5), 3)
    return random.randint(-3 if scalar is Scalar.INT else 0, 9)


def numbers(random, kind):
    """A constant, as a file spells it."""
    found = [number(random, kind.scalar) for _ in range(kind.size)]
    return found if kind.size > 1 else found[0]


def _shares(random, count):
    return [round(random.random(), 2) for _ in range(count)]


def _positions(random, least):
    return [at / 20 for at in random.sample(range(21), random.randint(least, 4))]


def _weights(random):
    width, height = random.randint(1, 4), random.randint(1, 4)
    return [[random.choice(_PLAIN) for _ in range(width)] for _ in range(height)]


_GROUPS = ([1], [4], [32], [7, 3], [8, 8], [64], [2, 3, 4])
_SETTINGS = {
    SettingKind.CHOICE: lambda random, setting: random.choice(setting.choices),
    SettingKind.FLAG: lambda random, _: random.random() < 0.5,
    SettingKind.COLOR: lambda random, _: _shares(random, random.randint(3, 4)),
    SettingKind.CURVE: lambda random, _: [[x, *_shares(random, 1)] for x in _positions(random, 2)],
    SettingKind.RAMP: lambda random, _: [[x, _shares(random, 4)] for x in _positions(random, 1)],
    SettingKind.MATRIX: lambda random, _: _weights(random),
    SettingKind.COUNTS: lambda random, _: random.choice(_GROUPS) if random.random() < 0.2 else None,
    # These need to know the graph, so they are left to its builder, or at their defaults.
    **dict.fromkeys(
        (SettingKind.TEXT, SettingKind.PATH, SettingKind.CODE, SettingKind.SIZE),
        lambda *_: None,
    ),
    **dict.fromkeys((SettingKind.NUMBER, SettingKind.VALUE), lambda *_: None),
}


def setting_value(random, setting):
    """None leaves it at its default."""
    return _SETTINGS[setting.kind](random, setting) if random.random() < 0.8 else None


def array(random, scalar, shape):
    generator, flavour = np.random.default_rng(random.getrandbits(32)), random.random()
    if scalar is Scalar.BOOL:
        return generator.random(shape) < 0.5
    if scalar is not Scalar.FLOAT:
        limits = np.iinfo(scalar.dtype)
        low, high = (limits.min, limits.max) if flavour < 0.25 else (max(limits.min, -6), 20)
        values = generator.integers(low, high, shape, scalar.dtype, endpoint=True)
    elif flavour < 0.3:  # these seldom round, so that backends agree to the bit
        values = (generator.integers(-4, 9, shape) / 4).astype(np.float32)
    elif flavour > 0.9:
        most = random.choice((8, 30, 126))
        scales = np.exp2(generator.integers(-most, most, shape))
        values = (generator.uniform(-2, 2, shape) * scales).astype(np.float32)
    else:
        low, high = (-3, 3) if flavour < 0.5 else (0, 1)
        values = generator.uniform(low, high, shape).astype(np.float32)
    if random.random() < 0.15:
        wild = (*_EXTREMES[scalar], *(np.inf, -np.inf, np.nan) * (scalar is Scalar.FLOAT))
        is_wild = generator.random(shape) < 0.1
        values[is_wild] = generator.choice(np.array(wild, scalar.dtype), is_wild.sum())
    return values


def any_format(random, scalar=None, channels=1):
    scalar = scalar or random.choice((Scalar.FLOAT,) * 4 + (Scalar.INT, Scalar.UINT))
    fitting = [f for f in FORMATS.values() if f.scalar is scalar and f.channels >= channels]
    return random.choice(fitting)


def pixels(random, image_format, size):
    shape = (*size[::-1], image_format.channels)
    values = array(random, image_format.scalar, shape)
    return image_format.encode(np.abs(values) if image_format.storage == "8" else values)


def elements(random, kind, length):
    if not isinstance(kind, Composite):
        return array(random, kind.scalar, (length, kind.size))
    if kind.is_matrix:
        return array(random, Scalar.FLOAT, (length, *kind.shape))
    return {name: elements(random, field, length) for name, field in kind.fields}
