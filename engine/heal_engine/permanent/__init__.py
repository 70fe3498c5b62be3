"""Turn a heal into source code: a `try` round the failed statement, and the heal as its handler."""

import ast
import builtins
import difflib
import symtable
from binascii import crc32
from importlib.util import decode_source
from pathlib import Path

from heal_engine.messages import Crash
from heal_engine.permanent.forms import Rewriter
from heal_engine.permanent.source import NotPermanent, Source
from heal_guard import healcore

__all__ = ["NotPermanent", "as_diff", "loaded_text", "make_permanent"]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def loaded_text(crash: Crash, text: str | None = None) -> str:
    """The crashed file's text, or an editor's `text` of it, if it is what the program loaded."""
    path = Path(crash.statement.path)
    try:
        text = decode_source(path.read_bytes()) if text is None else text
    except OSError as error:
        raise NotPermanent(f"{path.name} cannot be read: {error.strerror}") from None
    except (SyntaxError, ValueError):
        text = ""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if crc32(text.encode("utf-8", "surrogatepass")) != crash.statement.file_checksum:
        raise NotPermanent(f"{path.name} has changed since the program loaded it")
    return text


def make_permanent(text: str, crash: Crash, code: str) -> str:
    """`text`, from `loaded_text`, with the heal written into it."""
    try:
        source = Source(text)
        node = source.statement_at(*crash.statement.span[:2])
        error, imports = _error_name(crash)
        lines = imports + Rewriter(source, node, crash, code, error).rewritten()
        fixed = source.replaced(node, lines, _declarations(source, node, code))
        compile(fixed, crash.statement.path, "exec", dont_inherit=True)
    except SyntaxError as problem:
        raise NotPermanent(f"heal-lsp's own Python cannot compile it: {problem.msg}") from None
    return fixed


def as_diff(name: str, before: str, after: str) -> str:
    """A unified diff that `git apply` takes."""
    old, new = ([line + "\n" for line in text.split("\n")] for text in (before, after))
    for lines in (old, new):
        last = lines.pop()
        lines += [last + "\\ No newline at end of file\n"] * (last != "\n")
    return "".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}"))


def _error_name(crash: Crash) -> tuple[str, list[str]]:
    """The narrowest class that the file can name, and the import that it takes, if any."""
    module, _, name = crash.error_path.rpartition(".")
    if name not in crash.global_names and module.partition(".")[0] in crash.global_names:
        return crash.error_path, []
    known = (e for e in crash.error_types if e in crash.global_names or hasattr(builtins, e))
    nearest = next(known, "Exception")
    is_importable = module != "__main__" and all(p.isidentifier() for p in module.split("."))
    if nearest == "Exception" != name and is_importable:
        return name, [f"from {module} import {name}"]
    return nearest, []


def _declarations(source: Source, node: ast.stmt, code: str) -> tuple[ast.stmt, list[str]] | None:
    """A heal assigns a name where its function reads it. In source, that has to be declared."""
    owners = [each for each in source.around(node) if isinstance(each, (*_FUNCTIONS, ast.ClassDef))]
    if not owners or isinstance(owners[-1], ast.ClassDef):
        return None
    table = _table_of(symtable.symtable(source.text, "<source>", "exec"), owners[-1])
    if table is None:
        return None
    assigned = {
        each.id if isinstance(each, ast.Name) else each.asname or each.name.partition(".")[0]
        for each in ast.walk(healcore.parse(code))
        if isinstance(each, ast.alias)
        or (isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load))
    }
    lines = [
        f"{'nonlocal' if symbol.is_free() else 'global'} {symbol.get_name()}"
        for symbol in table.get_symbols()
        if symbol.get_name() in assigned
        and not (symbol.is_local() or symbol.is_declared_global() or symbol.is_nonlocal())
    ]
    body = owners[-1].body
    return (body[ast.get_docstring(owners[-1]) is not None], lines) if lines else None


def _table_of(
    table: symtable.SymbolTable, function: ast.FunctionDef | ast.AsyncFunctionDef
) -> symtable.SymbolTable | None:
    inner = (_table_of(child, function) for child in table.get_children())
    is_it = (table.get_name(), table.get_lineno()) == (function.name, function.lineno)
    return next(filter(None, inner), table if is_it else None)
