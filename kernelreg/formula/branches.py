"""A branch inside a loop over n columns makes 2ⁿ paths. So it is made to compute both sides, and choose."""

import ast
import dis
import linecache
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from kernelreg.formula.rebinding import codes_in
from kernelreg.formula.standins import StandIn, is_stand_in, select

CHOOSE = "_kernelreg_choose"


def choose(condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
    """`yes() if condition else no()`."""
    if not is_stand_in(condition):
        return yes() if condition else no()
    values = []
    for side in (yes, no):
        try:
            values.append(side())
        except NameError:  # a variable that only the other side sets
            continue
    if len(values) == 1:
        return values[0]
    natives = {each.native if is_stand_in(each) else type(each) for each in values}
    return StandIn(select(condition, *values).node, bool if natives == {bool} else None)


def _choice(condition: ast.expr, yes: ast.expr, no: ast.expr) -> ast.expr:
    nothing = ast.arguments([], [], None, [], [], None, [])
    return ast.Call(
        ast.Name(CHOOSE, ast.Load()), [condition, ast.Lambda(nothing, yes), ast.Lambda(nothing, no)], []
    )


def _test(test: ast.expr) -> ast.expr:
    """`and`, `or` and `not` would each branch too."""
    true, false = ast.Constant(True), ast.Constant(False)
    match test:
        case ast.BoolOp(op, [first, *rest]):
            others = _test(ast.BoolOp(op, rest) if rest[1:] else rest[0])
            return _choice(_test(first), *((others, false) if isinstance(op, ast.And) else (true, others)))
        case ast.UnaryOp(ast.Not(), operand):
            return _choice(_test(operand), false, true)
    return test


class _Flattener(ast.NodeTransformer):
    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return _choice(_test(node.test), node.body, node.orelse)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(
                ast.Name("sum"), [ast.GeneratorExp(_, [*_, last]) | ast.ListComp(_, [*_, last]) as terms]
            ):
                while last.ifs:
                    terms.elt = _choice(_test(last.ifs.pop()), terms.elt, ast.Constant(0))
        return node

    def visit_For(self, node: ast.For) -> ast.For:
        self.generic_visit(node)
        for at, statement in reversed(list(enumerate(node.body))):
            match statement:
                case ast.If(test, [ast.Continue()], []):
                    rest = node.body[at + 1 :]
                    node.body[at:] = [ast.copy_location(ast.If(test, [ast.Pass()], rest), statement)]
        node.body = [new for old in node.body for new in _assignments(old) or [old]]
        return node


def _assignments(statement: ast.stmt) -> list[Any] | None:
    """The statement as plain assignments to names, if it does nothing else."""
    match statement:
        case ast.Pass():
            return []
        case ast.Assign([ast.Name()]):
            return [statement]
        case ast.AugAssign(ast.Name(name) as target, op, value):
            return [
                ast.copy_location(
                    ast.Assign([target], ast.BinOp(ast.Name(name, ast.Load()), op, value)), statement
                )
            ]
        case ast.If(test, body, orelse):
            name = f"_if_{statement.lineno}_{statement.col_offset}"
            flat = [ast.Assign([ast.Name(name, ast.Store())], _test(test))]
            for inner, order in [*((each, 1) for each in body), *((each, -1) for each in orelse)]:
                if (steps := _assignments(inner)) is None:
                    return None
                for step in steps:
                    values = [step.value, ast.Name(step.targets[0].id, ast.Load())][::order]
                    flat.append(ast.Assign(step.targets, _choice(ast.Name(name, ast.Load()), *values)))
            return [ast.copy_location(each, statement) for each in flat]
    return None


def flattened(func: FunctionType) -> CodeType | None:
    """The function's code with choices for its branches. None if its source is missing or has changed."""
    code = func.__code__
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename, func.__globals__)))
        before = codes_in(compile(tree, code.co_filename, "exec"))
    except SyntaxError:
        return None
    twins = [
        each for each in before if (each.co_name, each.co_firstlineno) == (code.co_name, code.co_firstlineno)
    ]
    if len(twins) != 1 or _steps(twins[0]) != _steps(code):
        return None
    for each in ast.walk(tree):
        decorated: list[Any] = [each, *getattr(each, "decorator_list", ())]
        if (
            isinstance(each, ast.FunctionDef | ast.Lambda)
            and min(p.lineno for p in decorated) == code.co_firstlineno
        ):
            _Flattener().visit(each)
            break
    after = codes_in(compile(ast.fix_missing_locations(tree), code.co_filename, "exec"))
    place = code.co_qualname, code.co_firstlineno
    return next((each for each in after if (each.co_qualname, each.co_firstlineno) == place), None)


def _steps(code: CodeType) -> list[Any]:
    """What the code names, holds and does. How it loads a method depends on the imports compiled with it."""
    return [
        repr(step.argval)
        for inner in codes_in(code)
        for step in dis.get_instructions(inner)
        if step.arg is not None and step.opcode not in dis.hasjrel and not isinstance(step.argval, CodeType)
    ]
