"""What one trace has met so far: its example rows, the branches taken, and any failure."""

import linecache
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NoReturn

from kernelreg.formula.nodes import Node

# Code that is taken not to change while the process runs, and that is not traced into.
DEPENDENCIES = {"networkx", "numba", "numpy", "pandas", "scipy", "sklearn"}
LIBRARIES = {"kernelreg", *DEPENDENCIES, *sys.stdlib_module_names}
# A loop over a few thousand columns stays below this. One over pairs of columns soon would not.
MOST_STEPS = 30_000
MOST_PATHS = 32


def is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


class Untraceable(Exception):
    """Says what the function does that no formula can, and in which line."""


@dataclass
class Recording:
    examples: dict[Node, Any]  # the values of quantities on a few rows
    answers: dict[Node, bool] = field(default_factory=dict)  # to each condition on this path, in order
    guards: list[Node] = field(default_factory=list)
    shared: set[Node] = field(
        default_factory=set
    )  # arrays that more than one stand-in shows, in part or whole
    failure: Untraceable | None = None
    steps: int = 0
    paths: int = 0
    sites: set[tuple[FrameType, int]] = field(default_factory=set)  # where it has branched
    branches_in_a_loop: bool = False
    gives_arrays: bool = False  # whether the function is a map of one sample, and not a kernel
    knows_width: bool = False  # whether the function has looked at the length of an array
    # Helpers of one sample: those that are running, and those to be called on each row and not traced.
    running: list[Callable[..., Any]] = field(default_factory=list)
    opaque: set[Callable[..., Any]] = field(default_factory=set)

    def fail(self, what: str, frame: FrameType | None = None, line: int = 0) -> NoReturn:
        """The failure is kept, since the user's code may catch what is raised."""
        if not self.failure:
            self.failure = Untraceable(f"{what}{place(frame or sys._getframe(), line)}")
            self.opaque.update(self.running[:1])
        raise self.failure

    def branch(self, condition: Node) -> bool:
        """The answer on this path. A new condition is true, and leaves another path to be run."""
        if condition not in self.answers:
            self.paths += 1
            caller = sys._getframe(2)
            self.branches_in_a_loop |= (caller, caller.f_lasti) in self.sites
            self.sites.add((caller, caller.f_lasti))
            if self.paths > MOST_PATHS:
                self.fail(f"it has more than {MOST_PATHS} paths")
        return self.answers.setdefault(condition, True)

    def step(self) -> None:
        self.steps += 1
        if self.steps > MOST_STEPS:
            self.fail(f"it takes more than {MOST_STEPS:,} steps")


def place(frame: FrameType | None, line: int = 0) -> str:
    """The user's line that led to this frame."""
    while frame and is_library(frame.f_globals.get("__name__")):
        if frame.f_code.co_name == "_along_one_path":
            return ""
        frame, line = frame.f_back, 0
    if not frame:
        return ""
    code, line = frame.f_code, line or frame.f_lineno
    text = linecache.getline(code.co_filename, line).strip()
    return f", in line {line} of {code.co_name}" + (f": {text[:90]}" if text else "")


current: ContextVar[Recording] = ContextVar("recording")


def fail(what: str) -> NoReturn:
    current.get().fail(what)
