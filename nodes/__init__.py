"""The built-in node library. A node defined in one of these modules is in it."""

from kernelgraph.graphs.nodekit.nodedef import Library, NodeDef
from kernelgraph.nodes import (
    adjustments,
    arithmetic,
    bilateral,
    bits,
    blurs,
    buffers,
    camera,
    color_spaces,
    compositing,
    contraction,
    convolution,
    cooperation,
    dispatch,
    drawing,
    flow,
    framing,
    images,
    light,
    logic,
    luts,
    matrices,
    median,
    morphology,
    noise,
    own_code,
    packing,
    parallel,
    patterns,
    random,
    resizing,
    sampling,
    simulation,
    structs,
    tones,
    trigonometry,
    values,
    vectors,
    warping,
)
from kernelgraph.nodes.expression import expression_over

_MODULES = (
    *(images, sampling, values, tones, arithmetic, trigonometry, vectors, logic, bits, packing),
    *(adjustments, light, compositing, color_spaces, luts),
    *(blurs, convolution, median, morphology, bilateral),
    *(warping, resizing, framing),
    *(random, noise, patterns, camera),
    *(buffers, structs, matrices, dispatch, cooperation, parallel, contraction),
    *(drawing, flow, simulation, own_code),
)
_DEFINED: Library = {
    definition.type: definition
    for module in _MODULES
    for definition in vars(module).values()
    if isinstance(definition, NodeDef)
}
LIBRARY: Library = {**_DEFINED, "expression": expression_over(_DEFINED)}
