"""Finds what Mesa forgives in a kernel and a GPU does not: races, stray indices, unset memory.

Each kernel's text is rewritten to log its accesses and barriers. The log is judged afterwards, so
the verdict does not depend on the order in which the threads happen to run.
"""

import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.ir.program import Mode
from kernelgraph.graphs.runtime.device_runner import DeviceRunner, upload_new
from kernelgraph.graphs.runtime.headless import device_thread

# What unset memory holds in each run: as floats, a huge one of each sign, and NaN.
POISONS = (0x7F7F7F7F, 0xFEFEFEFE, 0xFFFFFFFF)
_ROOM = 6_000_000
_ENTRY = np.dtype([("thread", "u4"), ("epoch", "u4"), ("site", "i4"), ("at", "i4")])
_STRAY = -1
_LOGGER = """
layout(std430, binding = BINDING) buffer kg_Log {
    uint kg_count, kg_room, kg_poison;
    ivec4 kg_entries[];
};
int kg_epoch = 0;
void kg_log(int site, int at) {
    uvec3 id = gl_WorkGroupID, groups = gl_NumWorkGroups;
    uint thread = ((id.z * groups.y + id.y) * groups.x + id.x) << 10 | gl_LocalInvocationIndex;
    uint entry = atomicAdd(kg_count, 1u);
    if (entry < kg_room) kg_entries[entry] = ivec4(thread, kg_epoch, site, at);
}
int kg_touch(int site, int at, int count) {
    kg_log(site, uint(at) < uint(count) ? at : -1);
    return clamp(at, 0, count - 1);
}
int kg_bound(int site, int at, int count) {
    if (uint(at) >= uint(count)) kg_log(site, -1);
    return clamp(at, 0, count - 1);
}
ivec3 kg_bound(int site, ivec3 at, ivec3 size) {
    if (any(greaterThanEqual(uvec3(at), uvec3(size)))) kg_log(site, -1);
    return at;
}
ivec2 kg_bound(int site, ivec2 at, ivec2 size) {
    return kg_bound(site, ivec3(at, 0), ivec3(size, 1)).xy;
}
"""
_ARRAYS = re.compile(r"\s*(shared )?(\w+) \w+\[\d+\](, \w+\[\d+\])*;")
_BUFFER = re.compile(r"layout.* restrict (readonly )?buffer \w+ \{ \w+ (\w+)\[\]; \};")
_ACCESS = re.compile(r"(?<![\w.])(?:(\w+)\[|(texelFetch|imageLoad|imageStore)\((\w+), )")


class Site(NamedTuple):
    # "read", "write", "atomic" or "barrier".
    kind: str
    array: str
    # "shared", "buffer", or "bounded" where only the index is checked.
    space: str
    line: str


def _end_of_argument(text, start):
    depth = 0
    for at in range(start, len(text)):
        depth += (text[at] in "([") - (text[at] in ")]")
        if depth < 0 or (depth == 0 and text[at] == ","):
            return at
    raise AssertionError(text)


class _Rewriter:
    """One kernel of a shader, with its logging."""

    def __init__(self, shader, index):
        self.sites, self.faults, self._spaces, self._shared = [], [], {}, []
        self._threads = math.prod(shader.plan.kernels[index].group_size)
        text = shader.kernel_text(index)
        text = re.sub(rf"#if KERNEL == (?!{index}\n).*?#endif\n(\n|\Z)", "", text, flags=re.S)
        logger = _LOGGER.replace("BINDING", str(shader.plan.block_binding + 2))
        before, layout, rest = re.split(r"(layout\(local_size.*\n)", text)
        self.text = before + layout + logger + "\n".join(map(self._line, rest.split("\n")))
        for name in set(re.findall(r"(\w+)\.length\(\)", rest)):
            if not re.search(rf"\b{name}\[[^\]]", rest):
                self.faults.append(f"length of the untouched buffer {name}, which is 0 on NVIDIA")
        self.faults += [f"negative index in {line}" for line in re.findall(r".*\[-\d+\].*", rest)]

    def _site(self, *about):
        self.sites.append(Site(*about))
        return len(self.sites) - 1

    def _line(self, line):
        line = line.split("//")[0].rstrip()
        if found := _BUFFER.match(line):
            # A group stores the parts of its own elements, so several threads share each.
            is_shared_out = f"Parts {found[2]}[]" in line
            self._spaces[found[2]] = "bounded" if found[1] or is_shared_out else "buffer"
        elif found := _ARRAYS.fullmatch(line):
            names = re.findall(r"(\w+)\[", line)
            self._spaces |= dict.fromkeys(names, "shared" if found[1] else "bounded")
            self._shared += [(found[2], name) for name in names if found[1]]
        elif line == "void main() {":
            return "\n".join([line, *(self._poisoning(*each) for each in self._shared)])
        elif "barrier();" in line:
            site = self._site("barrier", "", "", line.strip())
            return line.replace("barrier();", f"kg_log({site}, 0); ++kg_epoch; barrier();")
        else:
            return self._accesses(line, line.strip())
        return line

    def _poisoning(self, kind, name):
        is_float = kind.startswith(("float", "vec"))
        value = f"{kind}({'uintBitsToFloat' * is_float}(kg_poison))"
        steps = f"int i = int(gl_LocalInvocationIndex); i < {name}.length(); i += {self._threads}"
        return f"for ({steps}) {name}[i] = {value};\nbarrier();"

    def _accesses(self, text, line):
        found = next((f for f in _ACCESS.finditer(text) if f[2] or f[1] in self._spaces), None)
        if found is None:
            return text
        end = _end_of_argument(text, found.end())
        before, at, after = text[: found.end()], text[found.end() : end], text[end:]
        at, name = self._accesses(at, line), found[1] or found[3]
        if found[2]:
            size = f"textureSize({name}, 0)" if found[2] == "texelFetch" else f"imageSize({name})"
            at = f"kg_bound({self._site('read', name, 'bounded', line)}, {at}, {size})"
        else:
            kind = "write" if re.match(r"\](\.\w+|\[\d\])* \+?= ", after) else "read"
            kind = "atomic" if re.search(r"atomic\w+\($", text[: found.start()]) else kind
            function = "kg_bound" if self._spaces[name] == "bounded" else "kg_touch"
            site = self._site(kind, name, self._spaces[name], line)
            at = f"{function}({site}, int({at}), {name}.length())"
        return before + at + self._accesses(after, line)


def _races(log, sites, own):
    """Among the accesses to one array, at the sites numbered `own`."""
    log = log[np.isin(log["site"], own) & (log["at"] != _STRAY)]
    kinds = np.array([site.kind for site in sites])[log["site"]]
    place, is_shared = log["at"].astype(np.int64), sites[own[0]].space == "shared"
    if is_shared:
        place |= log["epoch"].astype(np.int64) << 16 | (log["thread"] >> 10).astype(np.int64) << 40
    elif len(log):
        # Threads past the end read the last element, and drop it.
        kept = (kinds != "read") | (place != place.max())
        log, kinds, place = log[kept], kinds[kept], place[kept]
    if not len(log):
        return
    order = np.argsort(place, kind="stable")
    log, kinds, place = log[order], kinds[order], place[order]
    starts = np.flatnonzero(np.diff(place, prepend=-1))
    reads, writes, atomics = (
        np.logical_or.reduceat(kinds == kind, starts) for kind in ("read", "write", "atomic")
    )
    first, last = (pick.reduceat(log["thread"], starts) for pick in (np.minimum, np.maximum))
    # A compare-and-swap loop starts from a plain read, which may be stale.
    for start in starts[(first != last) & (writes | (reads & atomics & is_shared))][:1]:
        lines = {sites[site].line for site in log["site"][place == place[start]]}
        yield f"race on {sites[own[0]].array}[{log['at'][start]}] in {sorted(lines)}"


def _divergence(log, sites, threads):
    log = log[np.array([site.kind == "barrier" for site in sites])[log["site"]]]
    meetings = (log["thread"] >> 10).astype(np.int64) << 40 | log["epoch"].astype(np.int64) << 16
    if (np.unique(meetings | log["site"], return_counts=True)[1] != threads).any():
        yield "a barrier that only some threads of a group reach"


def _faults(log, sites, kernel):
    if not sites:
        return
    for site in np.unique(log["site"][log["at"] == _STRAY]):
        yield f"index outside {sites[site].array} in {sites[site].line}"
    yield from _divergence(log, sites, math.prod(kernel.group_size))
    either_may_win = any(store.mode is Mode.REPLACE for store in kernel.stores)
    arrays = defaultdict(list)
    for number, site in enumerate(sites):
        if site.space == "shared" or (site.space == "buffer" and not either_may_win):
            arrays[site.array].append(number)
    for own in arrays.values():
        yield from _races(log, sites, own)


class _LoggingShader(Shader):
    def kernel_text(self, index):
        return _Rewriter(Shader(self.plan, self.text, self.lines, self.values), index).text


class _PoisonedMemory:
    def __init__(self, device, poison):
        self._device, self._poison, self.made = device, poison, []

    def blank(self, node, footprint):
        self.made.append(storage := self._device.create(node, footprint))
        data = footprint.zeros()
        data.view(np.uint8)[:] = self._poison & 0xFF
        self._device.upload(storage, data)
        return storage

    def filled(self, resource, contents, spans):
        return upload_new(self._device, self, resource, contents, spans)


class _LoggingRunner(DeviceRunner):
    def __init__(self, device, binding, memory, log, poison, faults):
        shader = binding.shader
        self._log, self._poison, self._faults = log, poison, faults
        self._rewritten = {k: _Rewriter(shader, n) for n, k in enumerate(shader.plan.kernels)}
        logging = _LoggingShader(shader.plan, shader.text, shader.lines, shader.values)
        super().__init__(device, replace(binding, shader=logging), memory)

    def _dispatch(self, kernel):
        room = _ROOM if self._poison == POISONS[0] else 0
        self._log.write(np.array([0, room, self._poison], np.uint32))
        self._log.bind_to_storage_buffer(self._plan.block_binding + 2)
        super()._dispatch(kernel)
        if room:
            self._faults += [f"{kernel.name}: {fault}" for fault in self._judged(kernel)]

    def _judged(self, kernel):
        count = int(np.frombuffer(self._log.read(4), np.uint32)[0])
        assert count <= _ROOM, "the log is full; use less data"
        log = np.frombuffer(self._log.read(16 + 16 * count), _ENTRY)[1:]
        yield from self._rewritten[kernel].faults
        yield from _faults(log, self._rewritten[kernel].sites, kernel)
        held = [self.storage[each] for each in kernel.resources]
        for each in kernel.written:
            if held.count(self.storage[each]) > 1:
                yield f"it writes {each.name} over memory that it has bound twice"


def _run(device, binding, steps, poison, faults):
    memory, log = _PoisonedMemory(device, poison), device.context.buffer(reserve=16 * (_ROOM + 1))
    try:
        runner = _LoggingRunner(device, binding, memory, log, poison, faults)
        try:
            runner.step(steps)
            outputs = binding.shader.plan.program.outputs
            return {name: runner.read(output.result) for name, output in outputs.items()}
        finally:
            runner.close()
    finally:
        log.release()
        for storage in memory.made:
            device.release(storage)


def faults_in(binding, steps=1):
    """What is wrong with its kernels, on its data. Its outputs must not vary from run to run."""
    thread, faults = device_thread(), []
    first, *others = thread.call(
        lambda: [_run(thread.device, binding, steps, poison, faults) for poison in POISONS]
    )
    for name, result in first.items():
        if any(other[name].tobytes() != result.tobytes() for other in others):
            faults.append(f"{name} depends on memory that nothing has set")
    return list(dict.fromkeys(faults))
