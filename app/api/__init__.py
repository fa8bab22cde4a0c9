"""Write, load or edit a graph, compile it to a GLSL compute shader, and run it.

The names in `__all__` are public, and so is the function of each node. The subpackages are
internal, and change without notice.
"""

from typing import TYPE_CHECKING

from kernelgraph.app.scripting.graph import Graph as Graph
from kernelgraph.app.scripting.graph import load as load
from kernelgraph.app.scripting.program import Kernel as Kernel
from kernelgraph.app.scripting.program import Program as Program
from kernelgraph.app.scripting.program import compile as compile
from kernelgraph.app.tiles.dask_arrays import map_tiles as map_tiles
from kernelgraph.app.tracing.flow import Loop as Loop
from kernelgraph.app.tracing.kernel import Function as Function
from kernelgraph.app.tracing.kernel import kernel as kernel
from kernelgraph.app.tracing.library import *  # noqa: F403
from kernelgraph.app.tracing.values import Value as Value
from kernelgraph.graphs.diagnostics import DataError as DataError
from kernelgraph.graphs.diagnostics import DeviceError as DeviceError
from kernelgraph.graphs.diagnostics import EditError as EditError
from kernelgraph.graphs.diagnostics import Error as Error
from kernelgraph.graphs.diagnostics import FileError as FileError
from kernelgraph.graphs.diagnostics import GraphError as GraphError
from kernelgraph.graphs.diagnostics import Notice as Notice
from kernelgraph.graphs.runtime.calls.resident import Buffer as Buffer
from kernelgraph.graphs.runtime.calls.resident import Texture as Texture
from kernelgraph.graphs.runtime.job import Job as Job
from kernelgraph.graphs.runtime.profiler import Profiler as Profiler
from kernelgraph.graphs.timing.recorder import KernelTimes as KernelTimes

# With the nodes in it, `import *` would hide Python's own min, max, abs and round. Type checkers
# must not see it, or they would take the nodes for private.
if not TYPE_CHECKING:
    __all__ = [
        *("Buffer", "DataError", "DeviceError", "EditError", "Error", "FileError", "Function"),
        *("Graph", "GraphError", "Job", "Kernel", "KernelTimes", "Loop", "Notice", "Profiler"),
        *("Program", "Texture", "Value", "compile", "kernel", "load", "map_tiles"),
    ]
    del TYPE_CHECKING
