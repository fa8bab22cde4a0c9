"""A thread's ids, and the settings that shape a dispatch."""

from typing import NamedTuple

from kernelgraph.graphs.datatypes import TYPES, Scalar, Size
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.access import flat_index
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import Launch
from kernelgraph.graphs.nodekit.nodedef import node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import counts, text

KERNEL = text("The name of its kernel; by default that of what it writes.")
GROUP_SIZE = counts("The threads of a work group along x, y and z; by default automatic.")
GROUPS_ACROSS = counts("Folds a buffer's work groups into rows of so many.")


def launch(kernel: str | None, group_size: Size | None, groups_across: Size | None) -> Launch:
    if groups_across and (len(groups_across) > 1 or groups_across[0] > 65535):
        raise NodeError("setting 'groups_across': expected one number, up to 65535")
    shape = (*group_size, 1, 1)[:3] if group_size else None
    return Launch(kernel or None, shape, groups_across[0] if groups_across else None)


class Invocation(NamedTuple):
    global_id: Expr
    local_id: Expr
    group_id: Expr
    global_index: Expr
    local_index: Expr
    group_size: Expr
    group_count: Expr


def built_in(scope: Scope, name: str, kind: str = "uvec3") -> Expr:
    return scope.builder.make(Form.BUILT_IN, TYPES[kind], attr=f"gl_{name}")


@node("Dispatch", "thread id", "dispatch id", "work group", "gl_globalinvocationid", "sv_groupid")
def invocation(scope: Scope) -> Invocation:
    """The ids of the thread and its work group, in the kernel that reads this node.

    The two indices count row after row. The kernel then has one thread for each element.
    """
    own, size = built_in(scope, "GlobalInvocationID"), built_in(scope, "WorkGroupSize")
    count = built_in(scope, "NumWorkGroups")
    index = flat_index(own.cast(Scalar.INT), (count * size).cast(Scalar.INT)).cast(Scalar.UINT)
    local, group = built_in(scope, "LocalInvocationID"), built_in(scope, "WorkGroupID")
    local_index = built_in(scope, "LocalInvocationIndex", "uint")
    return Invocation(own, local, group, index, local_index, size, count)
