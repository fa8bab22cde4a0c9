"""The built-in node library. A node defined in one of these modules is in it."""

from kernelgraph.graphs.model.nodedef import Library, NodeDef
from kernelgraph.nodes import (
    arithmetic,
    bits,
    buffers,
    cooperation,
    dispatch,
    images,
    logic,
    matrices,
    packing,
    sampling,
    structs,
    tones,
    trigonometry,
    values,
    vectors,
)

_MODULES = (
    *(images, sampling, values, tones, arithmetic, trigonometry, vectors, logic, bits, packing),
    *(buffers, structs, matrices, dispatch, cooperation),
)
LIBRARY: Library = {
    definition.type: definition
    for module in _MODULES
    for definition in vars(module).values()
    if isinstance(definition, NodeDef)
}
