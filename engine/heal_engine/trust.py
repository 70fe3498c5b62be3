"""Tell the files that came with a clone from the user's own, and remember the user's consent.

Git is never run: a checkout's own configuration can make it run a command.
"""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from heal_runtime.config import cache_folder

# Index versions that spell each path out. In any other, a path may be there unseen.
_PLAIN_INDEXES = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")


def is_cloned(path: Path) -> bool:
    """Whether this file or folder is tracked in a git checkout that has a remote."""
    top = next((each for each in path.parents if os.path.exists(each / ".git")), None)
    if top is None:
        return False
    git = top / ".git"
    try:
        if git.is_file():  # a worktree or a submodule
            git = top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        common = git / os.fsdecode(_read(git / "commondir")).strip()
        if b"[remote" not in _read(common / "config"):
            return False
        index = _read(git / "index")
    except OSError:
        return True
    name = path.relative_to(top).as_posix()
    # A file system may spell an accent another way than git does, and may fold case.
    if index[:8] not in _PLAIN_INDEXES or any(git.glob("sharedindex.*")) or not name.isascii():
        return True
    # An entry's path follows two bytes that end in its length.
    entries = re.finditer(b"(?is)(?=(..)(%b(?:/[^\0]*)?)\0)" % re.escape(name.encode()), index)
    return any(int.from_bytes(each[1]) & 0xFFF == len(each[2]) for each in entries)


def is_granted(root: Path, wish: str) -> bool:
    return os.path.exists(_folder(root) / _digest(wish))


def grant(root: Path, wishes: Iterable[str]) -> None:
    """Each by itself, so that a pull which asks for more has to ask again."""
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
    import hashlib  # slow, and only a clone needs it

    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
