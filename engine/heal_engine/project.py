"""Find the project, its settings, its scope and its interpreter."""

import importlib.util
import os
import shutil
import textwrap
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heal_engine.errors import UsageError, no_such
from heal_engine.options import ModelLimits
from heal_guard.policy import DEFAULT_ACTIONS, Policy
from heal_runtime.scope import Scope, project_root, scope_from


@dataclass(frozen=True)
class Project:
    root: Path
    scope: list[str] = field(default_factory=list)
    healer: str = "auto"
    limits: ModelLimits = field(default_factory=ModelLimits)
    actions: dict[str, str | None] = field(default_factory=dict)  # by kind or function

    @classmethod
    def around(cls, folder: Path) -> "Project":
        return cls.at(Path(project_root(str(folder))))

    @classmethod
    def at(cls, root: Path) -> "Project":
        source, table = _settings_table(root)
        if not table:
            return cls(root)
        from heal_engine.settings import validate  # pydantic is slow to import

        settings = validate(table, source)
        limits = ModelLimits(**settings.limits.model_dump())
        actions = {**dict.fromkeys(settings.protect), **settings.actions()}
        return cls(root, settings.scope, settings.healer, limits, actions)

    def policy(self, allow: list[str], mode: str = "both") -> Policy:
        """What the user allows outranks the settings' action for a kind, but not for a function."""
        kinds = {key: action for key, action in self.actions.items() if "." not in key and action}
        functions = {key: action for key, action in self.actions.items() if "." in key}
        for kind in (each.strip() for given in allow for each in given.split(",")):
            if kind != "all" and kind not in DEFAULT_ACTIONS:
                raise UsageError(no_such("kind of operation", kind, [*DEFAULT_ACTIONS, "all"]))
            kinds.update(dict.fromkeys(DEFAULT_ACTIONS if kind == "all" else [kind], "allow"))
        return Policy(mode, kinds, functions)

    def resolve_scope(self, given: list[str], script: str | None = None) -> Scope:
        """`given` is relative to the working directory, and the settings' scope to the project."""
        try:
            if given:
                return scope_from(given, os.getcwd(), script)
            return scope_from(self.scope, str(self.root), script)
        except ValueError as error:
            raise UsageError(str(error)) from None


def find_python(given: str | None, folder: str = ".") -> str:
    if given:
        found = shutil.which(given)
        if found is None:
            raise UsageError(f"--python: there is no program {given!r}")
        return os.path.abspath(found)
    folders = [os.environ.get("VIRTUAL_ENV"), os.path.join(folder, ".venv")]
    candidates = [
        os.path.join(f, "Scripts" if os.name == "nt" else "bin", "python") for f in folders if f
    ]
    for candidate in [*candidates, "python", "python3"]:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise UsageError("found no Python to run the program with: give --python PATH")


def read_text(path: Path) -> str:
    """Read a small file that a person wrote, in whichever Unicode form their editor saved it."""
    try:
        data = path.read_bytes()
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 (byte {error.start}): save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _settings_table(root: Path) -> tuple[str, Any]:
    own, shared = root / "heal-lsp.toml", root / "pyproject.toml"
    if own.is_file():
        return str(own), _parse(own)
    # A pyproject.toml that does not mention us is none of our business, even if it is broken.
    if shared.is_file() and b"heal-lsp" in shared.read_bytes().replace(b"\0", b""):
        tools = _parse(shared).get("tool")
        return f"{shared}, [tool.heal-lsp]", tools.get("heal-lsp") if isinstance(
            tools, dict
        ) else None
    return "", None


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from None


def read_heal(path: Path) -> str:
    """A heal is Python source, so it may declare its encoding as a module does."""
    try:
        text = read_text(path)
    except UsageError:
        try:
            text = importlib.util.decode_source(path.read_bytes())
        except (OSError, SyntaxError, UnicodeDecodeError):
            text = read_text(path)
    if not text.strip():
        raise UsageError(f"{path} is empty; to skip the failed statement, write `pass`")
    return textwrap.dedent(text).strip("\n").rstrip()
