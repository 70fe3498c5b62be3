"""Remember what the user let a project loosen, with `heal-lsp trust`.

A folder may come from anywhere, so consent is kept outside it: an empty file in the user's cache,
named by the project's path and the wording of the wish. To reword a wish takes its consent away.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from heal_runtime.config import cache_folder


def is_granted(root: Path, wish: str) -> bool:
    return os.path.exists(_folder(root) / _digest(wish))


def grant(root: Path, wishes: Iterable[str]) -> None:
    """Each by itself, so that settings which ask for more have to ask again."""
    Path(cache_folder(), "trusted").mkdir(mode=0o700, parents=True, exist_ok=True)
    _folder(root).mkdir(exist_ok=True)
    for wish in wishes:
        (_folder(root) / _digest(wish)).touch()


def revoke(root: Path) -> None:
    if _folder(root).exists():
        shutil.rmtree(_folder(root))


def _folder(root: Path) -> Path:
    return Path(cache_folder(), "trusted", _digest(os.path.realpath(root)))


def _digest(text: str) -> str:
    import hashlib  # slow, and few projects need it

    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
