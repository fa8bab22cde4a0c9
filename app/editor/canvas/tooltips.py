"""What the canvas says about whatever is under the cursor."""

from kernelgraph.app.editing.numbers import exact_text
from kernelgraph.app.editing.shapes import Slot, Socket, socket_type
from kernelgraph.app.editor.canvas.hits import Hit
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.kernel_texts import reason_text
from kernelgraph.app.editor.theme import tooltip
from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.diagnostics import quoted
from kernelgraph.graphs.nodekit.ports import Accepts
from kernelgraph.graphs.nodekit.settings import SettingKind

_MOST_KERNELS = 6


def tooltip_for(document: Document, hit: Hit, probed: str = "") -> str:
    """`probed` is the value of the socket or the wire, while there is a probe."""
    checked = document.checked
    if hit.socket:
        return _about_socket(checked, hit.socket, probed)
    if hit.slot:
        return _about_slot(hit.slot)
    if hit.node:
        definition = checked.library.get(hit.node.node.type)
        lines = [definition.plain_summary if definition else "", hit.node.problem]
        lines += _about_kernels(document, hit.node.node_id)
        return tooltip("\n".join(filter(None, lines)), f"{hit.node.node_id}: {hit.node.node.type}")
    if hit.wire:
        source, target = hit.wire.source, hit.wire.target
        ends = f"{source.node}.{source.port} \u2192 {target.node}.{target.port}"
        return tooltip(f"{ends}\n{probed}".strip(), str(hit.wire.value_type or ""))
    return ""


def _about_kernels(document: Document, node_id: str) -> list[str]:
    if document.shown.shader is None or document.shown.shader_is_stale:
        return []
    plan, indices = document.shown.shader.plan, document.kernels_by_node().get(node_id, ())
    kernels = {index + 1: plan.kernels[index] for index in indices[:_MOST_KERNELS]}
    lines = [
        f"Kernel {number}, {quoted(kernel.name)}: {reason_text(plan, kernel)}."
        for number, kernel in kernels.items()
    ]
    if rest := len(indices) - len(lines):
        lines.append(f"And {rest} more.")
    return lines or ["No kernel has work to do for it."]


def _about_socket(checked: Checked, socket: Socket, probed: str) -> str:
    title = f"{socket.port}: {socket_type(checked, socket) or 'no type yet'}"
    definition = checked.definition(checked.graph.nodes[socket.node])
    port = definition.inputs.get(socket.port) if definition and not socket.is_output else None
    if port and isinstance(port.accepts, Accepts):
        return tooltip(f"Takes {port.accepts}.", title)
    return tooltip(probed or "Drag to make a wire.", title)


def _about_slot(slot: Slot) -> str:
    field = slot.field
    lines = [field.setting.doc] if field.setting else []
    title = field.name
    if field.kind is SettingKind.VALUE and field.numbers:
        title += " = " + "; ".join(map(exact_text, field.numbers))
        lines.append("Drag, or click to type a number, a sum, or a vector such as 1; 0; 0.")
    elif field.kind is SettingKind.PATH and field.value:
        title = str(field.value)
    return tooltip("\n".join(lines), title)
