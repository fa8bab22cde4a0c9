"""What the writers of all languages share: names, nesting, and statements that look alike."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple, NoReturn

from kernelgraph.graphs.translation.tree import (
    PRECEDENCE,
    Block,
    Declare,
    Evaluate,
    Function,
    If,
    Jump,
    Kind,
    Loop,
    Module,
    SourceError,
    Space,
    Statement,
    Struct,
    Switch,
    Term,
    Type,
    Variable,
)

UNARY, ATOM = 20, 21
_ARITHMETIC = PRECEDENCE["+"]


class Text(NamedTuple):
    text: str
    precedence: int = ATOM

    def __str__(self) -> str:
        return self.text

    def binding(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"


def call(name: str, *args: object) -> Text:
    # WGSL would take `a < b, c > d` for a template's list.
    early = (
        f"({arg})" if isinstance(arg, Text) and arg.precedence == PRECEDENCE["<"] else arg
        for arg in args[:-1]
    )
    return Text(f"{name}({', '.join(map(str, [*early, *args[-1:]]))})")


def infix(symbol: str, left: Text, right: Text) -> Text:
    """Only arithmetic goes without brackets inside another operator, as WGSL wants it."""
    own = PRECEDENCE[symbol]
    if own >= _ARITHMETIC:
        return Text(f"{left.binding(own)} {symbol} {right.binding(own + 1)}", own)
    least = _ARITHMETIC if symbol in ("==", "!=", "<", ">", "<=", ">=") else UNARY
    first = left.text if left.precedence == own and symbol in "&& || ^" else left.binding(least)
    return Text(f"{first} {symbol} {right.binding(least)}", own)


class Printer(ABC):
    """An expression may put statements before the one that it is part of."""

    RESERVED: frozenset[str]

    def __init__(self, module: Module, grey: Collection[int]) -> None:
        """`grey` has the bindings of textures with one channel, which a fetch copies to RGB."""
        self._module, self._grey = module, grey
        self._lines: list[str] = []
        self._line = 0
        self._names: dict[object, str] = {}
        # Those in sight, the innermost scope's last.
        self._taken: list[set[str]] = [set()]
        self._is_precise = False

    @abstractmethod
    def _type(self, kind: Type) -> str: ...

    @abstractmethod
    def _declare(self, statement: Declare) -> None: ...

    @abstractmethod
    def _evaluate(self, term: Term) -> None: ...

    @abstractmethod
    def _loop(self, loop: Loop) -> None: ...

    @abstractmethod
    def _switch(self, switch: Switch) -> None: ...

    @abstractmethod
    def _temporary(self, kind: Type, value: Text | None = None) -> str: ...

    @abstractmethod
    def _other_term(self, term: Term) -> Text: ...

    def _refuse(self, message: str) -> NoReturn:
        raise SourceError(self._line, message)

    def _is_reserved(self, name: str) -> bool:
        return name in self.RESERVED

    def _free_name(self, wanted: str) -> str:
        stem = wanted.strip("_") or "value"
        stem = f"{stem}_" if self._is_reserved(stem) else stem
        numbered = (f"{stem.rstrip('_')}_{number}" if number > 1 else stem for number in count(1))
        return next(n for n in numbered if not any(n in each for each in self._taken))

    def _take(self, thing: object, wanted: str) -> str:
        self._names[thing] = name = self._free_name(wanted)
        self._taken[-1].add(name)
        return name

    def _field(self, struct: Struct, name: str) -> str:
        while name.startswith("_") or self._is_reserved(name):
            name = f"{name.lstrip('_') or 'field'}_"
            name += "_" * (name in struct.fields)
        return name

    def _emit(self, *lines: str) -> None:
        self._lines += lines

    @contextmanager
    def _apart(self) -> Iterator[list[str]]:
        """Gives the lines that are written inside, which then go nowhere."""
        outer, self._lines = self._lines, []
        try:
            yield self._lines
        finally:
            self._lines = outer

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self._taken.append(set())
        yield
        self._taken.pop()

    @contextmanager
    def _braces(self, opening: str, closing: str = "}") -> Iterator[None]:
        with self._apart() as inside, self._scope():
            yield
        self._emit(f"{opening} {{".lstrip(), *(f"    {x}" if x else "" for x in inside), closing)

    def _statements(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self._line = statement.line
            self._emit(*statement.remarks)
            match statement:
                case Declare():
                    self._declare(statement)
                case Evaluate(term):
                    self._evaluate(term)
                case Block(body):
                    with self._braces(""):
                        self._statements(body)
                case If():
                    self._if(statement)
                case Loop():
                    self._loop(statement)
                case Switch():
                    self._switch(statement)
                case Jump(word, value):
                    self._emit(f"{word} {self._term(value)};" if value else f"{word};")

    def _if(self, statement: If) -> None:
        with self._braces(f"if ({self._term(statement.condition)})"):
            self._statements(statement.then)
        if statement.otherwise:
            with self._braces(f"{self._lines.pop()} else"):
                self._statements(statement.otherwise)

    def _term(self, term: Term) -> Text:
        args = term.args
        match term.kind:
            case Kind.LITERAL:
                return Text(term.about)
            case Kind.SWIZZLE:
                letters = "".join("xyzw"[at] for at in term.about)
                return Text(f"{self._term(args[0]).binding(ATOM)}.{letters}")
            case Kind.UNARY:
                return Text(term.about + self._term(args[0]).binding(ATOM), UNARY)
            case Kind.SEQUENCE:
                for each in args[:-1]:
                    self._evaluate(each)
                return self._term(args[-1])
            case Kind.BINARY if term.about in ("&&", "||") and has_effects(args[1]):
                flag = self._temporary(term.type, self._term(args[0]))
                with self._braces(f"if ({'!' * (term.about == '||')}{flag})"):
                    self._emit(f"{flag} = {self._term(args[1])};")
                return Text(flag)
            case Kind.CHOICE if has_effects(term) or not _is_vector(term.type):
                chosen = self._temporary(term.type)
                with self._braces(f"if ({self._term(args[0])})"):
                    self._emit(f"{chosen} = {self._term(args[1])};")
                with self._braces(f"{self._lines.pop()} else"):
                    self._emit(f"{chosen} = {self._term(args[2])};")
                return Text(chosen)
        return self._other_term(term)

    def _place(self, term: Term) -> Text:
        """A variable or a part of one, as it is held."""
        if term.kind is Kind.VARIABLE:
            return Text(self._names[term.about])
        if term.kind not in (Kind.MEMBER, Kind.INDEX):
            return self._term(term)
        whole = term.args[0]
        base = self._whole(whole).binding(ATOM)
        if isinstance(whole.type, Struct):
            return Text(f"{base}.{self._field(whole.type, term.about)}")
        return Text(f"{base}[{self._term(term.args[1])}]")

    def _whole(self, term: Term) -> Text:
        return self._place(term)

    def _swizzle_if_grey(self, texture: Variable, fetched: Text) -> Text:
        is_grey = texture.binding in self._grey and not texture.format
        return Text(f"{fetched.binding(ATOM)}.xxxw") if is_grey else fetched

    def _used_globals(self) -> list[Declare]:
        """Resources stay, so that the bindings are the same in every language."""
        return [
            each
            for each in self._module.globals
            if each.variable.users or each.variable.space in (Space.BUFFER, Space.TEXTURE)
        ]


def _is_vector(kind: Type) -> bool:
    return getattr(kind, "columns", 1) == 0


def has_effects(term: Term) -> bool:
    """Whether it may write, or take long. A call is then computed only where GLSL would."""
    return any(
        each.kind in (Kind.ASSIGN, Kind.STEP)
        or (each.kind is Kind.BUILT_IN and each.about.startswith("atomic"))
        or (each.kind is Kind.CALL and not _is_plain(each.about))
        for each in term.walk()
    )


def _is_plain(function: Function) -> bool:
    is_ours = function.name.startswith("kg_")
    return is_ours and all(each.space is Space.ARGUMENT for each in function.arguments)
