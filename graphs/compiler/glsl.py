"""Writes a Plan as one GLSL 4.30 compute shader."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kernelgraph.graphs.compiler.header import header
from kernelgraph.graphs.compiler.names import Names, is_legal
from kernelgraph.graphs.compiler.schedule import Kernel, Plan
from kernelgraph.graphs.compiler.statements import Body, Globals, Line
from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import UniformKey

_BLANK = Line("")
_FIRST_KERNEL = "\n#define KERNEL 0\n"


@dataclass(frozen=True, eq=False)
class Shader:
    plan: Plan
    text: str
    # The nodes that each line computes or declares.
    line_nodes: tuple[frozenset[str], ...]

    def kernel_text(self, index: int) -> str:
        """The text that compiles to one kernel. Its line numbers are those of `text`."""
        return self.text.replace(_FIRST_KERNEL, f"\n#define KERNEL {index}\n", 1)


def emit(plan: Plan, values: Mapping[UniformKey, Array]) -> Shader:
    """`values` are the parameter values to list in the header."""
    names = Names()
    uniforms = _uniform_names(plan, names)
    lines = [Line("#version 430"), *header(plan, uniforms, values), _BLANK]
    several = len(plan.kernels) > 1
    if several:
        lines += [Line("#ifndef KERNEL"), Line(_FIRST_KERNEL.strip()), Line("#endif"), _BLANK]
    if plan.block.members:
        lines.append(Line(f"layout(std140, binding = {plan.block_binding}) uniform Parameters {{"))
        lines += [
            Line(f"    {uniform.type} {uniforms[uniform.key]};", frozenset({uniform.node}))
            for uniform, _ in plan.block.members
        ]
        lines += [Line("};"), _BLANK]
    for index, kernel in enumerate(plan.kernels):
        section = _kernel(plan, kernel, Names(names), uniforms)
        if several:
            section = [Line(f"#if KERNEL == {index}"), *section, Line("#endif"), _BLANK]
        lines += section
    if several:
        lines.pop()
    text = "".join(f"{line.text}\n" for line in lines)
    return Shader(plan, text, tuple(line.nodes for line in lines))


def _uniform_names(plan: Plan, names: Names) -> dict[UniformKey, str]:
    keys = [uniform.key for uniform, _ in plan.block.members]
    # A parameter whose name is already legal keeps it.
    keys.sort(key=lambda key: (not isinstance(key, str), not is_legal(str(key))))
    return {
        key: names.take(key, "parameter")
        if isinstance(key, str)
        else names.take(key[0], "value", key[1])
        for key in keys
    }


def _kernel(
    plan: Plan, kernel: Kernel, names: Names, uniforms: Mapping[UniformKey, str]
) -> list[Line]:
    width, height = kernel.group_size
    lines = [Line(f"layout(local_size_x = {width}, local_size_y = {height}) in;")]
    targets = [names.take(write.name, "output", "image") for write in kernel.writes]
    images = {image.name: names.take(image.name, "input", "texture") for image in kernel.images}
    for binding, (write, target) in enumerate(zip(kernel.writes, targets, strict=True)):
        text = (
            f"layout(binding = {binding}, {write.format}) "
            f"uniform restrict writeonly {write.format.scalar.prefix}image2D {target};"
        )
        lines.append(Line(text, frozenset({write.node})))
    for binding, image in enumerate(kernel.images, len(targets)):
        sampler = f"{image.scalar.prefix}sampler2D {images[image.name]}"
        lines.append(
            Line(f"layout(binding = {binding}) uniform {sampler};", frozenset({image.node}))
        )

    shared = Globals(plan.program, names, uniforms, images)
    sampled = dict.fromkeys(expr.attr for expr in kernel.expressions if expr.op is Form.READ)
    for wire in sampled:
        label = plan.program.labels.get(wire, ("", "value"))
        shared.functions[wire] = names.take(*label, "at")
    functions = [line for wire in sampled for line in (*_function(shared, wire), _BLANK)]
    main = _main(shared, kernel, targets)
    helpers = [
        line
        for source, users in shared.helpers.items()
        for line in (*(Line(text, frozenset(users)) for text in source.split("\n")), _BLANK)
    ]
    return [*lines, _BLANK, *helpers, *functions, *main]


def _function(shared: Globals, wire: Expr) -> list[Line]:
    """A wire that is read at other pixels."""
    body = Body(shared, [wire])
    result = body.code(wire)
    arguments = "ivec2 pixel, ivec2 size" if wire.reach.extent else "ivec2 pixel"
    return [
        Line(f"{wire.type} {shared.functions[wire]}({arguments}) {{"),
        *_indented([*body.lines, Line(f"return {result.text};", result.nodes)]),
        Line("}"),
    ]


def _main(shared: Globals, kernel: Kernel, targets: list[str]) -> list[Line]:
    body = Body(shared, [write.value for write in kernel.writes])
    work = [Line("if (any(greaterThanEqual(pixel, size))) return;"), _BLANK, *body.lines]
    for write, target in zip(kernel.writes, targets, strict=True):
        value = body.code(write.value)
        work.append(Line(f"imageStore({target}, pixel, {value.text});", value.nodes | {write.node}))

    builder = kernel.writes[0].value.builder
    pixel_nodes = frozenset(shared.program.origins.get(builder.pixel, ()))
    if kernel.rows_per_thread == 1:
        work.insert(0, Line("ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);", pixel_nodes))
    else:
        corner = "gl_WorkGroupID.xy * uvec2({}, {})".format(*kernel.tile)
        pixel = f"ivec2 pixel = ivec2({corner} + gl_LocalInvocationID.xy) + ivec2(0, row);"
        work = [
            Line(f"// {kernel.rows_per_thread} pixels a thread keep narrow formats at full speed."),
            Line(f"for (int row = 0; row < {kernel.tile[1]}; row += {kernel.group_size[1]}) {{"),
            *_indented([Line(pixel, pixel_nodes), *work]),
            Line("}"),
        ]
    size_nodes = frozenset(shared.program.origins.get(builder.extent, ()))
    size = Line(f"ivec2 size = imageSize({targets[0]});", size_nodes)
    return [Line("void main() {"), *_indented([size, *work]), Line("}")]


def _indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(f"    {line.text}" if line.text else "", line.nodes) for line in lines]
