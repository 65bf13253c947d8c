"""How names and parameter values are written in a spec."""

from keyword import iskeyword
from typing import Any


def is_literal(value: Any) -> bool:
    """Whether a spec can hold this value."""
    if type(value) in (list, tuple):
        return all(map(is_literal, value))
    if type(value) is dict:
        return is_literal(list(value.items()))
    return value is None or type(value) in (bool, int, float, str)


def literal(value: Any, kind: type = float) -> str:
    """A parameter's value with every digit. One that is declared a float needs no ".0"."""
    return repr(value).removesuffix(".0") if kind is float and repr(value) != "-0.0" else repr(value)


def written_name(name: str) -> str:
    """A kernel's name, quoted if Python's grammar would not read it as one."""
    plain = name.isascii() and all(word.isidentifier() and not iskeyword(word) for word in name.split("."))
    return name if plain else repr(name)
