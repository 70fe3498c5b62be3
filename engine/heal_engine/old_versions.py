"""Put back the old versions that a run kept: at its end, if it failed, and for `heal-lsp undo`.

The program's processes write the journal that `heal_runtime.watch.journal` describes. When the run
ends, `close` notes how each file then stands, so that `undo` can tell what has changed since.
"""

import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from heal_engine.errors import UsageError
from heal_runtime.watch import journal

_END_FILE = "end.json"
_SET_ASIDE = "set-aside"

# A file's size and the time of its last change; None if it is not there.
Fingerprint = tuple[int, int] | None


class Step(BaseModel):
    format: int
    step: str
    path: Path
    copy_name: str = ""
    target: str = ""
    to: Path | None = None
    mode: int = 0o600
    size: int = 0
    mtime_ns: int = 0
    why: str = ""

    @property
    def paths(self) -> list[Path]:
        return [self.path, self.to] if self.to else [self.path]


class _End(BaseModel):
    format: Literal[1] = 1
    files: dict[str, Fingerprint]
    put_back: list[str] = []  # already, at the run's end or by `undo`


class OldVersions:
    def __init__(self, record: Path) -> None:
        self._folder = record / journal.FOLDER
        self.steps = list(self._read_journal())
        try:
            self._end: _End | None = _End.model_validate_json(
                (self._folder / _END_FILE).read_bytes()
            )
        except (OSError, ValidationError):
            self._end = None  # heal-lsp was killed

    @property
    def knows_the_end(self) -> bool:
        return self._end is not None

    def _read_journal(self) -> Iterator[Step]:
        with suppress(FileNotFoundError), open(self._folder / journal.FILE, "rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # a kill or a full disk has cut it short
                    step = Step(**json.loads(line))
                    if step.format > journal.FORMAT:
                        raise UsageError("this run is of a newer heal-lsp; open it with that")
                    yield step

    def close(self, has_failed: bool) -> list[str]:
        """The run has ended. Returns what the user should be told."""
        news, put_back = [], []
        for step in self._half_rewritten() if has_failed else ():
            try:
                partial = self.set_aside(step.path)
                self._restore(step)
            except OSError as error:
                news.append(
                    f"{shown(step.path)} is half rewritten, and cannot be put back "
                    f"({error.strerror}). Its old version is {self._folder / step.copy_name}"
                )
            else:
                put_back.append(str(step.path))
                news.append(
                    f"put back {shown(step.path)}, which was half rewritten. "
                    f"The partial file is {partial}"
                )
        kept = {
            str(each.path) for each in self.steps if each.step == journal.KEPT and _has_effect(each)
        }
        if has_failed and (others := len(kept.difference(put_back))):
            news.append(
                f"since its first heal the run has replaced or removed {others:,} file(s). "
                f"To put them back: heal-lsp undo {self._folder.parent.name}"
            )
        paths = {path for step in self.steps for path in step.paths}
        self._end = _End(files={str(each): _fingerprint(each) for each in paths}, put_back=put_back)
        with suppress(OSError):  # `undo` then takes the run for one that was killed
            self._save_end()
        return news

    def _half_rewritten(self) -> list[Step]:
        kept: dict[Path, Step] = {}
        latest: dict[Path, str] = {}
        for step in self.steps:
            if step.step == journal.KEPT and step.path not in latest:
                kept.setdefault(step.path, step)
            elif step.step in (journal.REWRITING, journal.WHOLE, journal.MADE, journal.MOVED):
                latest[step.path] = step.step
        return [
            step
            for path, step in kept.items()
            if latest.get(path) == journal.REWRITING
            and _fingerprint(path) not in (None, (step.size, step.mtime_ns))
        ]

    def undoable(self) -> list[Step]:
        """The steps to take back, last first. Each path is still as the run left it."""
        done = set(self._end.put_back) if self._end else set()
        left_alone = done | {str(each) for each in self.changed_since()}
        moves = [each.paths for each in self.steps if each.step == journal.MOVED]
        moved = {path for paths in moves for path in paths}
        return [
            step
            for step in reversed(self.steps)
            if left_alone.isdisjoint(map(str, step.paths))
            and (_has_effect(step) or (step.step in _UNDOABLE and _is_among(step.path, moved)))
        ]

    def changed_since(self) -> list[Path]:
        if self._end is None:
            return []
        changing = {path for step in self.steps if step.step in _UNDOABLE for path in step.paths}
        return sorted(
            path
            for path in changing
            if str(path) not in self._end.put_back
            and _fingerprint(path) != self._end.files.get(str(path))
        )

    def undo(self, step: Step) -> None:
        path = step.path
        if not self.knows_the_end and step.step != journal.MOVED and path.is_file():
            self.set_aside(path)  # it may hold work that was done after the run
        if step.step == journal.KEPT:
            self._restore(step)
        elif step.step == journal.APPENDED and path.exists() and path.stat().st_size > step.size:
            os.truncate(path, step.size)
        elif step.step == journal.MADE:
            path.unlink(missing_ok=True)
        elif step.step == journal.FOLDER_MADE and path.exists():
            path.rmdir()
        elif step.step == journal.FOLDER_REMOVED:
            path.mkdir(step.mode, parents=True, exist_ok=True)
        elif step.to is not None and os.path.lexists(step.to) and not os.path.lexists(path):
            step.to.rename(path)

    def note_undone(self, paths: set[Path]) -> None:
        touched = {str(path) for step in self.steps for path in step.paths}
        end = self._end or _End(files={each: _fingerprint(Path(each)) for each in touched})
        self._end = end.model_copy(update={"put_back": [*end.put_back, *map(str, paths)]})
        with suppress(OSError):
            self._save_end()

    def set_aside(self, path: Path) -> Path:
        folder = self._folder / _SET_ASIDE
        folder.mkdir(mode=0o700, exist_ok=True)
        names = (folder / f"{number}-{path.name}"[-200:] for number in count(1))
        return Path(shutil.copyfile(path, next(each for each in names if not each.exists())))

    def _restore(self, step: Step) -> None:
        """The file is whole at every moment: the old version takes its place in one step."""
        path = step.path
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".heal-lsp-{os.getpid()}")
        try:
            if step.target:
                partial.symlink_to(step.target)
            else:
                partial.touch(0o600)
                shutil.copyfile(self._folder / step.copy_name, partial)
                partial.chmod(step.mode)
                os.utime(partial, ns=(step.mtime_ns, step.mtime_ns))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _save_end(self) -> None:
        assert self._end is not None
        partial = self._folder / f"{_END_FILE}.partial"
        partial.write_text(json.dumps(self._end.model_dump()), encoding="utf-8")
        partial.replace(self._folder / _END_FILE)


_UNDOABLE = (
    *(journal.KEPT, journal.APPENDED, journal.MADE, journal.MOVED),
    *(journal.FOLDER_MADE, journal.FOLDER_REMOVED),
)


def _has_effect(step: Step) -> bool:
    """A step is announced before it is taken, and may have failed, or been taken back since."""
    now = _fingerprint(step.path)
    if step.step == journal.KEPT:
        return bool(step.target) or now != (step.size, step.mtime_ns)
    if step.step == journal.APPENDED:
        return now is None or now[0] != step.size
    if step.step in (journal.MADE, journal.FOLDER_MADE):
        return now is not None
    return step.step == journal.FOLDER_REMOVED and now is None


def _is_among(path: Path, moved: set[Path]) -> bool:
    return not moved.isdisjoint([path, *path.parents])


def _fingerprint(path: Path) -> Fingerprint:
    try:
        status = path.lstat()
    except OSError:
        return None
    # A folder changes with what is in it, and is removed only when it is empty.
    return (0, 0) if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)


def shown(path: Path) -> str:
    here = Path.cwd().resolve()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
