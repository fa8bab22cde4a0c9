"""Keeps images and textures from one run to the next."""

import queue
import threading
import weakref
from collections import OrderedDict
from pathlib import Path

from kernelgraph.app.compilation import load_image
from kernelgraph.graphs.datatypes import Size
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.runtime.gl_device import GLDevice, Texture
from kernelgraph.graphs.runtime.pixels import Image
from kernelgraph.graphs.runtime.profile import Activity, Span, timed

_CACHED_BYTES = 2**30
_CACHED_IMAGES = 32
Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    """Changes when the file does."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class ImageCache:
    """Decoded files, read again only when they change. Any thread may use it."""

    def __init__(self) -> None:
        self._images: OrderedDict[tuple[Path, Format | None], tuple[Stamp, Image]] = OrderedDict()
        self._lock = threading.Lock()

    def load(self, path: Path, declared: Format | None, spans: list[Span] | None = None) -> Image:
        key, now = (path, declared), stamp(path)
        with self._lock:
            known = self._images.get(key)
        if known and known[0] == now:
            image = known[1]
        else:
            with timed([] if spans is None else spans, Activity.UPLOAD, f"read {path.name}"):
                image = load_image(path, declared)
        with self._lock:
            self._images[key] = now, image
            self._images.move_to_end(key)
            while len(self._images) > 1 and self._is_overfull():
                self._images.popitem(last=False)
        return image

    def _is_overfull(self) -> bool:
        held = sum(image.pixels.nbytes for _, image in self._images.values())
        return held > _CACHED_BYTES or len(self._images) > _CACHED_IMAGES


class Lease:
    """A texture on loan. It returns to its pool when the last thread lets go of this."""

    def __init__(self, texture: Texture, returns: "queue.SimpleQueue[Texture]") -> None:
        self.texture = texture
        weakref.finalize(self, returns.put, texture)


class TexturePool:
    """Gives a runner its textures. One that the preview still shows is never written again."""

    def __init__(self, device: GLDevice) -> None:
        self._device = device
        self._returns: queue.SimpleQueue[Texture] = queue.SimpleQueue()
        self._free: list[Texture] = []
        self._uploaded: weakref.WeakKeyDictionary[Image, Lease] = weakref.WeakKeyDictionary()
        self._lent: dict[Texture, Lease] = {}

    def for_input(self, name: str, node: str, image: Image, spans: list[Span]) -> Texture:
        if image not in self._uploaded:
            with timed(spans, Activity.UPLOAD, name):
                texture = self.for_output(node, image.format, image.size)
                self._device.upload(texture, image.pixels)
            self._uploaded[image] = self._lent[texture]
        lease = self._uploaded[image]
        self._lent[lease.texture] = lease
        return lease.texture

    def for_output(self, node: str, image_format: Format, size: Size) -> Texture:
        self._collect()
        fitting = [each for each in self._free if (each.format, each.size) == (image_format, size)]
        if fitting:
            self._free.remove(texture := fitting[0])
        else:
            texture = self._device.create_texture(node, image_format, size)
        self._lent[texture] = Lease(texture, self._returns)
        return texture

    def end_run(self) -> dict[Texture, Lease]:
        """Hands over the leases of this run, and frees the textures that it had no use for."""
        self._collect()
        while self._free:
            self._device.release_texture(self._free.pop())
        lent, self._lent = self._lent, {}
        return lent

    def _collect(self) -> None:
        while not self._returns.empty():
            self._free.append(self._returns.get())
