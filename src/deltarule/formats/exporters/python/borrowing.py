"""The source of the reader's own functions, so that an export reads a cell just as `predict` does."""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType


def borrowed(names: Iterable[str], modules: Iterable[ModuleType]) -> str:
    """The statements that define these names, and all that they use, in the modules' own order."""
    statements = [(node, text) for text in map(inspect.getsource, modules) for node in ast.parse(text).body]
    wanted, chosen = set(names), dict[int, str]()
    while more := [
        k for k, (node, _) in enumerate(statements) if k not in chosen and _defined(node) & wanted
    ]:
        for k in more:
            node, text = statements[k]
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            chosen[k] = "\n".join(text.split("\n")[first - 1 : node.end_lineno])
            wanted |= set(_used(node))
    return "\n\n\n".join(dict.fromkeys(chosen[k] for k in sorted(chosen)))


def _used(node: ast.AST) -> Iterator[str]:
    """The names that running it may look up. An export never evaluates its annotations."""
    if isinstance(node, ast.Name):
        yield node.id
    annotations = [getattr(node, field, None) for field in ("annotation", "returns")]
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _used(child)


def _defined(node: ast.stmt) -> set[str]:
    """Of imports, only the standard library's count."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        origin = getattr(node, "module", node.names[0].name).partition(".")[0]
        return {alias.name for alias in node.names if origin in sys.stdlib_module_names}
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", node)]
    return {each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)}
