"""Traces an OpenGL driver's complaint to a node."""

import re
from collections.abc import Callable

from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.diagnostics import Diagnostic, located

# Mesa writes "0:5(6): error: ", NVIDIA "0(5) : error C1008: ", AMD and Intel "ERROR: 0:5: ".
_ERROR = re.compile(
    r"^(?:0[:(](\d+)\)?(?:\(\d+\))? ?: (?:preprocessor |fatal )?error(?: C\d+)?|ERROR: 0:(\d+))"
    r": ?(.*)",
    re.MULTILINE,
)


def _first_error(log: str) -> tuple[int, str] | None:
    """Its line, counted from 0, and its message."""
    found = _ERROR.search(log)
    return (int(found[1] or found[2]) - 1, found[3].strip()) if found else None


def refusal(shader: Shader, index: int, log: str, log_of: Callable[[str], str]) -> Diagnostic:
    """`log_of` compiles a text, and gives the driver's log."""
    number, _ = _first_error(log) or (-1, "")
    line = shader.lines[number] if 0 <= number < len(shader.lines) else None
    if line is None or not line.nodes:
        # Linking finds a function that is declared and never defined.
        coded = (call.node for call in shader.plan.kernels[index].calls)
        return Diagnostic(next(coded, None), f"the driver refused the shader: {log[:2000]}")
    # Drivers give no column, or one in their own spacing. With a word a line, the line tells.
    texts, places = [], []
    for text, each in zip(shader.kernel_text(index).split("\n"), shader.lines, strict=False):
        is_whole = not each.words or each.words[0][0] == "#"
        words = [(text, each.words[0][1] if each.words else -1)] if is_whole else each.words
        texts += [word for word, _ in words]
        places += [(each, offset) for _, offset in words]
    number, message = _first_error(log_of("\n".join(texts) + "\n") if line.words else "") or (
        -1,
        "",
    )
    if not 0 <= number < len(places) or places[number][1] < 0:
        return Diagnostic(min(line.nodes), f"the driver refused the shader: {log[:2000]}")
    # NVIDIA notices an unknown name only at the word after it.
    named = re.findall(r"[`\"'](\w+)[\"']", message)
    if "undefined" in message and texts[number - 1] in named:
        number -= 1
    line, offset = places[number]
    if texts[number] in named and (own := re.compile(r"\w+").match(line.source, offset)):
        message = message.replace(texts[number], own[0])
    return Diagnostic(min(line.nodes), located(line.source, offset, message))
