"""A Python function as a kernel, as its user calls, binds and pickles it."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FunctionType
from typing import Any, overload

from kernelgraph.app.scripting.graph import Graph, holding
from kernelgraph.app.scripting.program import Program
from kernelgraph.app.tracing.arguments import Stated
from kernelgraph.app.tracing.draft import Draft
from kernelgraph.app.tracing.origins import at_their_lines, fault
from kernelgraph.app.tracing.variants import MOST_TRACES, Ready, Variants
from kernelgraph.graphs.diagnostics import DataError, GraphError, Notice, quoted
from kernelgraph.graphs.runtime.calls.resident import Resident
from kernelgraph.graphs.runtime.job import Job, require_known, step_count

_TWIN = "._twin"
# Every type of number holds each whole one below this.
_SMALL = 2**24


class Function:
    """Made by `@kg.kernel`. Call it with arrays, or with buffers and textures."""

    def __init__(self, variants: Variants, backend: str | None = None, steps: int = 1) -> None:
        functools.update_wrapper(self, variants.function)
        self._variants, self._backend, self._steps = variants, backend, steps
        self._plain: Function | None = None
        parameters = variants.signature.parameters.values()
        self._positions = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
        self._floats = {name for name, each in variants.arguments.items() if each.takes_floats}
        self._ready: dict[tuple[object, ...], Ready] = {}

    def __call__(self, /, *positional: object, **named: object) -> Any:
        """Gives what the function returns, or else all that it has updated."""
        if Draft.current() is not None:
            if self._steps > 1:
                raise fault("a kernel takes no steps inside another; repeat it in a kg.loop")
            return self._variants.function(*positional, **named)
        given = self._by_name(positional, named)
        made, caller, _, _, _ = self._ready_for(given)
        try:
            outputs = caller.call(given, self._steps, self._backend)
        except GraphError as error:
            raise at_their_lines(error, made.origins) from None
        if not made.results:
            return outputs if len(outputs) != 1 else outputs.popitem()[1]
        for name in made.unreturned:
            if not isinstance(given[name], Resident):
                message = f"the array {quoted(name)} is never modified; return it to get its update"
                warnings.warn(message, Notice, stacklevel=2)
        return made.rebuild([outputs[name] for name in made.results])

    @property
    def graph(self) -> Graph:
        """The graph of the latest call. Before any, it is for the defaults and for images."""
        made, numbers = self._variants.latest or (self._variants.assumed(), {})
        return holding(made.shown(numbers))

    def trace(self, /, *positional: object, **named: object) -> Graph:
        """The graph for these arguments. Nothing runs."""
        values, kinds = self._variants.completed(self._by_name(positional, named))
        numbers = {name: values[name] for name in self._variants.required(kinds)}
        return holding(self._variants.traced(values, kinds).shown(numbers))

    def bind(self, /, *positional: object, **named: object) -> Job:
        """A job that has these arguments, and keeps its states from one step to the next."""
        given = self._by_name(positional, named)
        made = self._ready_for(given).trace
        try:
            return Program(made.compilation).bind(given, backend=self._backend)
        except GraphError as error:
            raise at_their_lines(error, made.origins) from None

    def using(self, *, backend: str | None = None, steps: int | None = None) -> "Function":
        """The same function on a named backend, or with so many steps to a call."""
        require_known(backend)
        steps = self._steps if steps is None else step_count(steps, least=1)
        other = Function(self._variants, backend or self._backend, steps)
        other._plain = self._plain or self
        return other

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """As its function would be: by name, or by value where cloudpickle does that."""
        function = self._variants.function
        if self._plain is None:
            is_named = _named(function.__module__, function.__qualname__) is self
            if is_named and function.__module__ != "__main__":
                return function.__qualname__
            return _unpickled, (self._twin if is_named else function, self._variants.static)
        options: dict[str, Any] = {"backend": self._backend, "steps": self._steps}
        return functools.partial(Function.using, **options), (self._plain,)

    @functools.cached_property
    def _twin(self) -> FunctionType:
        """Its function under a name that pickle can find, as its own now stands for the kernel."""
        own = self._variants.function
        twin = FunctionType(own.__code__, own.__globals__, None, own.__defaults__, own.__closure__)
        functools.update_wrapper(twin, own)
        twin.__kwdefaults__, twin.__qualname__ = own.__kwdefaults__, own.__qualname__ + _TWIN
        if not hasattr(own, "__wrapped__"):
            del twin.__dict__["__wrapped__"]
        return twin

    def __repr__(self) -> str:
        return (
            f"<kernelgraph.Function {self._variants.function.__name__}{self._variants.signature}>"
        )

    def _by_name(self, positional: tuple[object, ...], named: dict[str, object]) -> dict[str, Any]:
        given = dict(zip(self._positions, positional, strict=False), **named)
        if len(given) != len(positional) + len(named):
            twice = named.keys() & self._positions[: len(positional)]
            problem = f"{quoted(min(twice))} twice" if twice else "too many arguments"
            raise DataError(f"{self._variants.function.__name__} is given {problem}")
        return given

    def _ready_for(self, given: dict[str, Any]) -> Ready:
        """Also turns the arguments into what the graph takes."""
        arguments, floats = self._variants.arguments, self._floats
        key: list[object] = [*given]
        for name, value in given.items():
            kind = type(value)
            if kind is float and name in floats:
                key.append(kind)
            elif isinstance(value, Resident):
                key.append(value._layout.kind)
            elif (argument := arguments.get(name)) is None:
                key.append(None)
            elif kind is int and 0 <= value < _SMALL and argument.stated is not Stated.STATIC:
                key.append(kind)
            else:
                key.append(argument.kind_of(value))
        if (ready := self._ready.get(tuple(key))) is None:
            if len(self._ready) >= MOST_TRACES:
                self._ready.clear()
            ready = self._ready[tuple(key)] = self._variants.ready(given)
        for name in ready.static:
            del given[name]
        given |= ready.defaults
        numbers = {name: given[name] for name in ready.required} if ready.required else {}
        self._variants.latest = ready.trace, numbers
        return ready


@dataclass(frozen=True)
class _Method:
    """A kernel in a class. Python's own bound method would drop the instance from `using`."""

    _function: Function
    _instance: object

    def __call__(self, /, *positional: object, **named: object) -> Any:
        return self._function(self._instance, *positional, **named)

    @property
    def graph(self) -> Graph:
        return self._function.graph

    def trace(self, /, *positional: object, **named: object) -> Graph:
        return self._function.trace(self._instance, *positional, **named)

    def bind(self, /, *positional: object, **named: object) -> Job:
        return self._function.bind(self._instance, *positional, **named)

    def using(self, *, backend: str | None = None, steps: int | None = None) -> "_Method":
        return _Method(self._function.using(backend=backend, steps=steps), self._instance)


def _unpickled(function: FunctionType, static: list[str]) -> Function:
    """The one that its module has, with its traces, if there is one."""
    found = _named(function.__module__, function.__qualname__.removesuffix(_TWIN))
    if isinstance(found, Function) and found.__dict__.get("_twin") is function:
        return found
    return Function(Variants(function, static))


def _named(module: str, qualified_name: str) -> Any:
    found = sys.modules.get(module)
    for name in qualified_name.split("."):
        found = getattr(found, name, None)
    return found


@overload
def kernel(function: Callable[..., Any], /) -> Function: ...
@overload
def kernel(*, static: str | Iterable[str] = ()) -> Callable[[Callable[..., Any]], Function]: ...
def kernel(function: Any = None, /, *, static: str | Iterable[str] = ()) -> Any:
    """Makes a function a kernel: it runs once on symbolic values, and leaves a graph of nodes.

    Arrays become inputs, and numbers parameters. The arguments named in `static` stay Python's own,
    so each value of theirs is compiled anew.
    """
    names = list(static) if isinstance(static, Iterable) else [static]
    names = static.replace(",", " ").split() if isinstance(static, str) else names
    if not all(isinstance(name, str) for name in names):
        raise DataError(f"static takes the names of arguments, not {quoted(static)}")
    if function is None:
        return functools.partial(kernel, static=names)
    if not inspect.isfunction(function):
        raise DataError(f"@kg.kernel goes on a function, not on {quoted(function)}")
    return Function(Variants(function, names))
