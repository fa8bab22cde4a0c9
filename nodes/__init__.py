"""The built-in node library. A node defined in one of these modules is in it."""

from kernelgraph.graphs.model.nodedef import Library, NodeDef
from kernelgraph.nodes import (
    arithmetic,
    bits,
    images,
    logic,
    packing,
    tones,
    trigonometry,
    values,
    vectors,
)

LIBRARY: Library = {
    definition.type: definition
    for module in (images, values, tones, arithmetic, trigonometry, vectors, logic, bits, packing)
    for definition in vars(module).values()
    if isinstance(definition, NodeDef)
}
