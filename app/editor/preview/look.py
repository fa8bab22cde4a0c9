"""How the preview shows its picture. None of this changes a number in the graph."""

import math
from dataclasses import dataclass, field
from enum import Enum

from PySide6.QtCore import QPointF, QRectF, QSizeF

from kernelgraph.graphs.datatypes import Size

_MOST_ZOOM = 256.0


class Transform(Enum):
    AUTOMATIC = "Automatic"
    AS_STORED = "As stored"
    SRGB = "Linear to sRGB"
    FILMIC = "Filmic"


@dataclass
class Look:
    channel: int = -1  # all
    stops: float = 0
    transform: Transform = Transform.AUTOMATIC
    marks_faults: bool = True
    # Which slice of a volume.
    depth: int = 0
    # The integer that is shown as white, with the automatic transform.
    whitest: float = 1
    # The share of the width that shows the input instead.
    wipe: float | None = None
    # Device pixels for each pixel of the picture. With none, it is fitted.
    zoom: float | None = None
    # The point of the picture, as 0..1, that lies in the middle.
    centre: QPointF = field(default_factory=lambda: QPointF(0.5, 0.5))

    def place(self, size: Size, room: QSizeF) -> QRectF:
        """Where the picture lies, in device pixels."""
        zoom = self.zoom or _fitting(size, room)
        width, height = max(size[0] * zoom, 1), max(size[1] * zoom, 1)
        left = room.width() / 2 - self.centre.x() * width
        top = room.height() / 2 - self.centre.y() * height
        return QRectF(round(left), round(top), width, height)

    def fit(self) -> None:
        self.zoom, self.centre = None, QPointF(0.5, 0.5)

    def pan(self, by: QPointF, size: Size, room: QSizeF) -> None:
        area = self.place(size, room)
        self.zoom = self.zoom or _fitting(size, room)
        self._look_at(
            self.centre.x() - by.x() / area.width(), self.centre.y() - by.y() / area.height()
        )

    def zoom_by(self, factor: float, at: QPointF, size: Size, room: QSizeF) -> None:
        old = self.zoom or _fitting(size, room)
        zoom = min(max(old * factor, min(_fitting(size, room) / 4, 1)), max(_MOST_ZOOM, old))
        # A pixel for a pixel is worth a stop on the way.
        self.zoom = 1.0 if math.log(old) * math.log(zoom) < 0 else zoom
        change = 1 / old - 1 / self.zoom
        self._look_at(
            self.centre.x() + (at.x() - room.width() / 2) * change / size[0],
            self.centre.y() + (at.y() - room.height() / 2) * change / size[1],
        )

    def _look_at(self, x: float, y: float) -> None:
        self.centre = QPointF(min(max(x, 0), 1), min(max(y, 0), 1))


def _fitting(size: Size, room: QSizeF) -> float:
    return max(min(room.width() / size[0], room.height() / size[1]), 1e-6)
