"""Ask astroid what a call may be, where the live values do not tell."""

import ast
from pathlib import Path
from typing import Any

import astroid

from heal_guard.effects.lookup import package_of
from heal_static.snapshot import Code, Snapshot, Thing
from heal_static.sources import Sources

_MOST_RESULTS = 3
# astroid has one global manager, whose import hook must find the current program.
_current: list[Sources] = []


class Inference:
    def __init__(self, snapshot: Snapshot) -> None:
        self._sources = Sources(snapshot)
        self._spaces = {t.code.path: t.space for t in snapshot.things if t.code}
        self._known: dict[tuple[str, int, int], list[Thing]] = {}
        if not _current:
            astroid.MANAGER.register_failed_import_hook(_from_the_programs_path)
        _current[:] = [self._sources]

    def __call__(self, path: str, func: ast.expr) -> list[Thing]:
        key = path, func.end_lineno or 0, func.end_col_offset or 0
        if key not in self._known:
            try:
                self._known[key] = self._infer(*key)
            except (astroid.AstroidError, RecursionError, StopIteration):
                self._known[key] = []
        return self._known[key]

    def _infer(self, path: str, line: int, column: int) -> list[Thing]:
        name = (
            self._sources.site(path).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        )
        module = astroid.MANAGER.ast_from_file(path, name, source=True)
        calls = module.nodes_of_class(astroid.nodes.Call)
        func = next(
            c.func for c in calls if (c.func.end_lineno, c.func.end_col_offset) == (line, column)
        )
        found = [
            self._thing(each) for each, _ in zip(func.infer(), range(_MOST_RESULTS), strict=False)
        ]
        return [each for each in found if each is not None]

    def _thing(self, inferred: Any) -> Thing | None:
        nodes = astroid.nodes
        is_bound = isinstance(inferred, astroid.BoundMethod)
        if not (is_bound or isinstance(inferred, (nodes.FunctionDef, astroid.UnboundMethod))):
            return None
        root, owner = inferred.root(), inferred.parent
        if root.file and self._sources.is_in_scope(Path(root.file)):
            first = inferred.decorators.lineno if inferred.decorators else inferred.lineno
            code = Code(path=root.file, first_line=first, name=inferred.name)
            return Thing(
                kind="function",
                code=code,
                space=self._spaces.get(root.file),
                dotted="bound" * is_bound,
            )
        classes = [owner, *owner.ancestors()] if isinstance(owner, nodes.ClassDef) else []
        owners = [(package_of(each.root().name), each.name.lstrip("_")) for each in classes]
        return Thing(kind="library", callee=(package_of(root.name), inferred.name, owners))


def _from_the_programs_path(name: str) -> Any:
    """The program's modules are not on our own `sys.path`."""
    path = _current[0].find(name)
    if path is None:
        raise astroid.AstroidBuildingError(modname=name)
    return astroid.MANAGER.ast_from_file(str(path), name, source=True)
