"""What Arrow computes for `filter` and `with_column`, such as `(col("price") > 3) & col("sold")`."""

import ast
import functools
from collections.abc import Callable, Iterable
from typing import Any

from troupe._core import Expression
from troupe._missing import refuser
from troupe.data._columns import column_of_cells
from troupe.data._types import type_name
from troupe.exceptions import InputError

__all__ = ["Expr", "call", "col", "lit"]
__getattr__ = refuser(__name__)


def col(name: str) -> "Expr":
    return Expr(Expression.column(name))


def lit(value: Any) -> "Expr":
    return (
        value if isinstance(value, Expr) else Expr(Expression.constant(column_of_cells("constant", [value])))
    )


def call(function: str, *arguments: Any) -> "Expr":
    """Any of Arrow's scalar functions that needs no options, such as `if_else` or `coalesce`."""
    return Expr(Expression.call(function, [lit(each)._core for each in arguments]))


def unary(function: str) -> Callable[["Expr"], "Expr"]:
    return lambda self: call(function, self)


def binary(function: str) -> Callable[["Expr", Any], "Expr"]:
    return lambda self, other: call(function, self, other)


def reflected(function: str) -> Callable[["Expr", Any], "Expr"]:
    return lambda self, other: call(function, other, self)


class Functions:
    """Such as `.str`. A function with a pattern takes that as its argument."""

    def __init__(self, subject: "Expr", plain: dict[str, str], with_pattern: dict[str, str]) -> None:
        self._subject, self._plain, self._with_pattern = subject, plain, with_pattern

    def __getattr__(self, name: str) -> Callable[..., "Expr"]:
        if name in self._with_pattern:
            return lambda pattern: Expr(self._subject._core.matches(self._with_pattern[name], pattern))
        if name in self._plain:
            return lambda: call(self._plain[name], self._subject)
        raise AttributeError(
            f"troupe has no expression {name}, only {', '.join([*self._plain, *self._with_pattern])}"
        )


TEXT = {
    **{
        name: f"utf8_{name}"
        for name in ("upper", "lower", "capitalize", "title", "reverse", "is_alpha", "is_digit")
    },
    "len": "utf8_length",
    "byte_len": "binary_length",
    "strip": "utf8_trim_whitespace",
    "lstrip": "utf8_ltrim_whitespace",
    "rstrip": "utf8_rtrim_whitespace",
}
PATTERNS = {
    "starts_with": "starts_with",
    "ends_with": "ends_with",
    "contains": "match_substring",
    "match": "match_like",
    "match_regex": "match_substring_regex",
    "find": "find_substring",
    "count": "count_substring",
}
TIMES = {name: name for name in ("year", "month", "day", "hour", "minute", "second")}


class Expr:
    """A null among the operands gives a null, and an integer that would overflow is an error."""

    def __init__(self, core: Expression) -> None:
        self._core = core

    __add__, __radd__ = binary("add"), reflected("add")
    __sub__, __rsub__ = binary("subtract"), reflected("subtract")
    __mul__, __rmul__ = binary("multiply"), reflected("multiply")
    __truediv__, __rtruediv__ = binary("divide"), reflected("divide")
    __floordiv__, __rfloordiv__ = binary("floor_divide"), reflected("floor_divide")
    __mod__, __rmod__ = binary("modulo"), reflected("modulo")
    __pow__ = power = binary("power")
    __lt__, __le__ = binary("less"), binary("less_equal")
    __gt__, __ge__ = binary("greater"), binary("greater_equal")
    __eq__: Any = binary("equal")
    __ne__: Any = binary("not_equal")
    __and__ = __rand__ = binary("and_kleene")
    __or__ = __ror__ = binary("or_kleene")
    __invert__ = unary("invert")
    __neg__ = negate = unary("negate")
    __abs__ = abs = unary("abs")
    is_null, is_not_null, is_nan = unary("is_null"), unary("is_valid"), unary("is_nan")
    ceil, floor, round, trunc, sign = map(unary, ("ceil", "floor", "round", "trunc", "sign"))
    exp, ln, sin, cos, tan = map(unary, ("exp", "ln", "sin", "cos", "tan"))

    def is_in(self, values: Iterable[Any]) -> "Expr":
        return Expr(self._core.is_in(column_of_cells("values", list(values))))

    def not_in(self, values: Iterable[Any]) -> "Expr":
        return call("invert", self.is_in(values))

    def cast(self, target_type: Any) -> "Expr":
        """A value that would overflow or be cut is an error."""
        return Expr(self._core.cast(type_name(target_type)))

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth of its own: write &, | and ~ for and, or and not")

    def __repr__(self) -> str:
        return f"Expr({self._core})"

    @property
    def dt(self) -> Functions:
        return Functions(self, TIMES, {})

    @property
    def str(self) -> Functions:
        return Functions(self, TEXT, PATTERNS)


OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "modulo",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.And: "and_kleene",
    ast.Or: "or_kleene",
    ast.Not: "invert",
    ast.USub: "negate",
}


def parsed(text: str) -> Expr:
    """From Python's syntax, such as `price > 3 and shop in ['a', 'b']`. Nothing in it is run."""
    try:
        return from_syntax(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, KeyError) as cause:
        raise InputError(f"troupe cannot read the expression {text!r:.200}: {cause}") from None


def from_syntax(node: ast.expr) -> Expr:
    match node:
        case ast.Name(id=name):
            return col(name)
        case ast.Attribute() if all(each.isidentifier() for each in ast.unparse(node).split(".")):
            return col(ast.unparse(node))
        case ast.Constant(value=value):
            return lit(value)
        case ast.UnaryOp(op=sign, operand=operand):
            return call(OPERATORS[type(sign)], from_syntax(operand))
        case ast.BinOp(left=left, op=operator, right=right):
            return call(OPERATORS[type(operator)], from_syntax(left), from_syntax(right))
        case ast.BoolOp(op=word, values=values):
            return functools.reduce(binary(OPERATORS[type(word)]), map(from_syntax, values))
        case ast.Compare(left=left, ops=tests, comparators=others):
            return functools.reduce(binary("and_kleene"), map(comparison, [left, *others], tests, others))
        case ast.Call(func=ast.Name(id=function), args=arguments, keywords=[]):
            return call(function, *map(from_syntax, arguments))
    raise ValueError(f"{ast.unparse(node)} is no column, constant, operator or function")


def comparison(left: ast.expr, test: ast.cmpop, right: ast.expr) -> Expr:
    subject = from_syntax(left)
    if isinstance(test, ast.In | ast.NotIn):
        return (subject.is_in if isinstance(test, ast.In) else subject.not_in)(ast.literal_eval(right))
    if isinstance(right, ast.Constant) and right.value is None and isinstance(test, ast.Is | ast.IsNot):
        return call("is_null" if isinstance(test, ast.Is) else "is_valid", subject)
    return call(OPERATORS[type(test)], subject, from_syntax(right))
