"""moderngl on the contexts that Qt makes."""

import threading

import moderngl
from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtGui import QOpenGLContext, QSurfaceFormat

# moderngl hands a new context over through a global.
_attaching = threading.Lock()


def configure() -> None:
    """Call before the QApplication exists. Qt settles for an older version where it must."""
    surface = QSurfaceFormat()
    surface.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)
    surface.setVersion(4, 3)
    surface.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    QSurfaceFormat.setDefaultFormat(surface)
    QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)


def can_draw() -> bool:
    """Whether there is enough OpenGL to show a picture, which takes less than computing one."""
    shared = QOpenGLContext.globalShareContext()
    if shared is None or not shared.isValid():
        return False
    return (shared.format().majorVersion(), shared.format().minorVersion()) >= (3, 3)


def address_of(name: str) -> int:
    return int(QOpenGLContext.currentContext().getProcAddress(name.encode()) or 0)


class _QtLoader:
    """Lets Qt find the functions, so that no library has to be found by name."""

    def load_opengl_function(self, name: str) -> int:
        return address_of(name)

    def __enter__(self) -> None:
        """Qt makes the context current."""

    def __exit__(self, *exception: object) -> None:
        """And keeps it so."""

    def release(self) -> None:
        """Qt owns it."""


def attach() -> moderngl.Context:
    """The context that is current on this thread."""
    with _attaching:
        moderngl.init_context(_QtLoader())
        return moderngl.get_context()
