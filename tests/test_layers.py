"""The package's imports run downward only, as docs/design.md says."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import kernelreg

ROOT = Path(kernelreg.__file__).parent
# From the bottom up. Parts on one level do not import each other.
LEVELS = [
    ("errors",),
    ("data", "parallel"),
    ("formula",),
    ("evaluation",),
    ("kernels",),
    ("toolkit",),
    ("builtin",),
    ("registry",),
    ("validation",),
    ("solver",),
    ("api", "estimators"),
    ("tables", "testing", "scaffold"),
    ("models", "plots"),
    ("jobs",),
    ("cli",),
    ("__main__",),
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts}
# `a + b` must be a method of Kernel, and gives a kind of Kernel.
OPERATORS = ("kernels.kernel", "kernels.combining.algebra")
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in ROOT.rglob("*.py")
    if path != ROOT / "__init__.py"
}
# Where each top-level name comes from.
PUBLIC = {
    node.names[0].name: node.module or node.names[0].name
    for node in ast.parse((ROOT / "__init__.pyi").read_bytes()).body
}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in (name.removeprefix("kernelreg.") for name in names if name.startswith("kernelreg.")):
            yield name if name in MODULES else PUBLIC.get(name) or name.rpartition(".")[0]


@pytest.mark.parametrize("part", LEVEL)
def test_a_part_imports_only_from_below(part):
    own = [tree for name, tree in MODULES.items() if name.partition(".")[0] == part]
    used = {name.partition(".")[0] for tree in own for name in imported(ast.walk(tree))}
    assert own
    assert {other for other in used - {part} if LEVEL[other] >= LEVEL[part]} == set()


def test_every_part_has_a_level():
    assert {name.partition(".")[0] for name in MODULES} == set(LEVEL)


def test_no_files_import_in_a_circle_even_inside_a_function():
    graph = {name: set(imported(ast.walk(tree))) for name, tree in MODULES.items()}
    graph[OPERATORS[0]].remove(OPERATORS[1])
    TopologicalSorter(graph).prepare()


def test_a_name_means_one_class():
    names = Counter(n.name for tree in MODULES.values() for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1 and not name.startswith("_")] == []
