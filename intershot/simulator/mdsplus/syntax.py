"""Parses a subset of TDI, by precedence climbing, into nested tuples that start with their kind."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from intershot.simulator.mdsplus.failures import Failure

Syntax = tuple[Any, ...]

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>(?:\d+\.?\d*|\.\d+)(?:[ED][-+]?\d+|[BWLQ]U?)?)(?![A-Z_])
    | (?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | (?P<variable>_\w*)
    | (?P<dollar>\$\w*)
    | (?P<routine>\w+\s*->\s*\w+)(?::\w+)?
    | (?P<name>(?:\\(?:\w+::)?|[.:](?=[A-Z])|(?=[A-Z]))\w+(?:[.:]\w+)*)
    | (?P<symbol>\+\+|\*\*|//|&&|\|\||\.\.|[-+*/=!<>]=|[-+*/^=!<>&|?:;,`()\[\]{}])
    )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_WORDS = {
    "AND": "&&",
    "OR": "||",
    "NOT": "!",
    "EQ": "==",
    "NE": "!=",
    "LT": "<",
    "LE": "<=",
    "GT": ">",
    "GE": ">=",
}
_SYNONYMS = {**_WORDS, "..": ":", "**": "^"}
_LEVELS = ["= += -= *= /=", "?", ":", "||", "&&", "|", "&", "== !=", "< <= > >=", "//", "+ -", "* /", "^"]
_BINDING = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols.split()}
_UNARY = len(_LEVELS) + 1
_INTEGERS = {
    "": "i4",
    "B": "i1",
    "W": "i2",
    "L": "i4",
    "Q": "i8",
    "BU": "u1",
    "WU": "u2",
    "LU": "u4",
    "QU": "u8",
}
_ESCAPES = {"n": "\n", "t": "\t", "0": "\0"}
_NOTHING: Syntax = ("constant", None)


@lru_cache(maxsize=4096)
def parse(source: bytes) -> Syntax:
    parser = _Parser(source.decode("latin-1").rstrip())
    tree = parser.block()
    parser.expect("end")
    return tree


class _Parser:
    def __init__(self, source: str) -> None:
        self._tokens = [*_tokens(source), ("end", "")][::-1]
        self._placeholders = 0

    def block(self) -> Syntax:
        statements = []
        while self._next not in ("end", "}", ")"):
            if not self._accept(";"):
                statements.append(self._statement())
        return ("block", *statements)

    def expect(self, kind: str) -> None:
        if not self._accept(kind):
            raise Failure("TdiSYNTAX")

    @property
    def _next(self) -> str:
        return self._tokens[-1][0] if self._tokens else "end"

    def _accept(self, kind: str) -> bool:
        return self._next == kind and bool(self._tokens and self._tokens.pop())

    def _statement(self) -> Syntax:
        if self._accept("{"):
            body = self.block()
            self.expect("}")
            return body
        if self._accept("IF"):
            return (
                "if",
                self._condition(),
                self._statement(),
                self._statement() if self._accept("ELSE") else _NOTHING,
            )
        if self._accept("WHILE"):
            return ("while", self._condition(), self._statement())
        expression = self._expression()
        if self._next not in ("end", "}", ")"):
            self.expect(";")
        return expression

    def _condition(self) -> Syntax:
        self.expect("(")
        return self._list(")", least=1)[0]

    def _expression(self, least: int = 1) -> Syntax:
        left = self._operand()
        while (level := _BINDING.get(self._next, 0)) >= least:
            left = self._infix(left, self._tokens.pop()[0], level)
        return left

    def _infix(self, left: Syntax, symbol: str, level: int) -> Syntax:
        if symbol == "?":
            chosen = self._expression(_BINDING[":"] + 1)
            self.expect(":")
            return ("if", left, chosen, self._expression(level))
        if symbol == ":":
            end = self._expression(level + 1)
            return (
                "call",
                "BUILD_RANGE",
                left,
                end,
                self._expression(level + 1) if self._accept(":") else _NOTHING,
            )
        if level == 1:
            right = self._expression()
            return _assignment(left, right if symbol == "=" else ("call", symbol[0], left, right))
        return ("call", symbol, left, self._expression(level if symbol == "^" else level + 1))

    def _operand(self) -> Syntax:
        operand = self._primary()
        while self._accept("["):
            operand = ("call", "SUBSCRIPT", operand, *self._list("]"))
        if self._accept("++"):
            return _assignment(operand, ("call", "+", operand, _number("1")))
        return operand

    def _primary(self) -> Syntax:
        kind, text = self._tokens.pop()
        match kind:
            case "number":
                return _number(text)
            case "text":
                plain = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
                return ("constant", plain.encode("latin-1"))
            case "dollar":
                return self._dollar(text[1:])
            case "name" | "routine" if self._accept("("):
                return ("call", text.replace(" ", ""), *self._list(")"))
            case "name" | "variable":
                return (kind, text)
            case "-" | "+" | "!":
                return ("call", f"unary{kind}", self._expression(_UNARY))
            case "`":
                return ("now", self._expression(_UNARY))
            case "(":
                inner = self.block()
                self.expect(")")
                return inner
            case "[":
                return ("call", "VECTOR", *self._list("]"))
            case "*":
                return _NOTHING
        raise Failure("TdiSYNTAX")

    def _dollar(self, name: str) -> Syntax:
        if not name:
            self._placeholders += 1
            return ("argument", self._placeholders - 1)
        return ("argument", int(name) - 1) if name.isdigit() else ("call", f"${name}")

    def _list(self, closer: str, least: int = 0) -> list[Syntax]:
        items: list[Syntax] = []
        while len(items) < least or not self._accept(closer):
            if items:
                self.expect(",")
            items.append(_NOTHING if self._next == "," else self._expression())
        return items


def _tokens(source: str) -> list[tuple[str, str]]:
    tokens, position = [], 0
    while position < len(source):
        if not (found := _TOKEN.match(source, position)):
            raise Failure("TdiSYNTAX")
        kind, position = str(found.lastgroup), found.end()
        text = found[kind] if kind == "text" else found[kind].upper()
        if kind == "symbol" or text in (*_WORDS, "IF", "ELSE", "WHILE"):
            kind = _SYNONYMS.get(text, text)
        tokens.append((kind, text))
    return tokens


def _assignment(target: Syntax, value: Syntax) -> Syntax:
    if target[0] != "variable":
        raise Failure("TdiSYNTAX")
    return ("assign", target[1], value)


def _number(text: str) -> Syntax:
    if whole := re.fullmatch(r"(\d+)([BWLQ]?U?)", text):
        return ("constant", np.array(int(whole[1]) % 2**64, np.uint64).astype(_INTEGERS[whole[2]]))
    return ("constant", np.array(float(text.replace("D", "E")), "f8" if "D" in text else "f4"))
