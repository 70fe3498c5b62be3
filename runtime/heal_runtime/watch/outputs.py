"""Whether a reached operation is an output: a heal changed only what is stored or asked for.

The watch makes one `Outputs` at the first heal, and a `Question` for each reached operation.
`heal_guard.outputs` has the rules of form that the static guard shares.
"""

from __future__ import annotations

import ast
import os
import re
from types import FrameType
from typing import Any, Callable, NamedTuple, Sequence

from heal_guard import healcore, outputs
from heal_guard.resolve import peek, resolve
from heal_runtime import describe
from heal_runtime.state.frames import FrameNames
from heal_runtime.watch import ahead, calls, http_requests, syntax
from heal_runtime.watch.calls import Call, Input, Stack
from heal_runtime.watch.history import History
from heal_runtime.watch.old_versions import Change, open_files
from heal_runtime.watch.settled import Settled

_MAKE_THEIR_OWN_SQL = ("sqlalchemy", "pandas")  # which is judged when it comes to the driver
_LONGEST_PATH = 4096


class Healing(NamedTuple):
    """A heal that is running, and the statement that it stands in for."""

    frame: FrameType
    line: int
    parts: Sequence[ast.AST]
    code: str
    error: BaseException
    last_written: str  # the file that the program had last tried to open for writing

    def was_doing(self, kind: str) -> bool:
        """Whether the failed statement is an operation of this kind, or leads to one."""
        failed_on = calls.path_of(peek(self.error, "filename"))
        if kind == "write" and failed_on and os.path.abspath(failed_on) == self.last_written:
            return True
        return any(each.kind == kind for each in ahead.in_statement(self.frame, self.parts))

    def texts(self, parts: Sequence[ast.AST]) -> list[str]:
        """The paths and other texts that these expressions name, as things stand."""
        names = FrameNames(self.frame)
        values = (resolve(node, names) for part in parts for node in ast.walk(part))
        return list(filter(None, map(calls.path_of, values)))


class Question(NamedTuple):
    call: Call  # the operation itself
    stack: Stack
    entry: Call  # what the program called, which may be a library that makes the operation
    changes: Sequence[Change]
    # Whether an argument of `entry` depends on a heal. None where tracking cannot tell.
    is_healed: Callable[[Input], bool] | None
    healing: Healing | None


class Outputs:
    def __init__(self, project: str, history: History, settled: Settled) -> None:
        self._project = os.path.realpath(project or ".")
        self._history, self._settled = history, settled
        self._named_by_heal: set[str] = set()
        self._handles_secrets: dict[str, bool] = {}  # by heal
        self.emptied: set[str] = set()  # tables that the program is taken to be filling again

    def is_output(self, kind: str, question: Question) -> bool:
        if question.changes:
            return all(self._is_file_output(each, question) for each in question.changes)
        if kind == "sql":
            return self._is_sql_output(question)
        if kind == "network":
            return self._is_request_output(question)
        # Where it goes was judged when the file was opened.
        assert question.call.operation is not None
        return kind == "write" and question.call.operation.row.when in ("stream", "printed")

    def collides(self, change: Change) -> bool:
        """Whether this would overwrite a file to which a heal gave the same name."""
        return (
            change.action == "overwrite" and change.size > 0 and change.path in self._named_by_heal
        )

    def note_heal(self, healing: Healing) -> None:
        if healing.code not in self._handles_secrets:
            redactor = describe.redactor_for([describe.StackEntry(0, healing.frame, 0)])
            texts = healing.texts([healcore.parse(healing.code)])
            self._handles_secrets[healing.code] = any(redactor.text(each) != each for each in texts)

    # Files

    def _is_file_output(self, change: Change, question: Question) -> bool:
        action, path = change.action, change.path
        if action in ("nothing", "other") or not change.is_kept:
            return action == "nothing"
        if action == "remove":
            return change.was_made
        if change.was_made and (action != "overwrite" or change.size == 0):
            return True
        if question.healing is not None:
            return self._may_heal_change(change, question.healing, question)
        if question.stack.passes_through("tempfile") and action in ("create", "make folder"):
            return True
        if not self._is_named_by_heal(path, question):
            return True
        if question.is_healed is None:
            return not outputs.is_obeyed(self._relative(path) or os.path.basename(path))
        if action == "create":
            self._named_by_heal.add(path)
        return action in ("create", "make folder") and self._is_safe_place(path)

    def _may_heal_change(self, change: Change, healing: Healing, question: Question) -> bool:
        path = change.path
        last_written = os.path.realpath(healing.last_written) if healing.last_written else ""
        if change.action == "make folder":
            is_its_folder = last_written.startswith(path + os.sep) and healing.was_doing("write")
            return is_its_folder or self._is_safe_place(path)
        if change.action == "move":
            return path == last_written
        if any(path == each for _, each in open_files()):
            return True
        if not healing.was_doing("write"):
            return False
        if path in (last_written, *map(os.path.realpath, healing.texts(healing.parts))):
            return change.action == "create" or not self._is_only_read(path, last_written)
        if change.action == "create":
            self._named_by_heal.add(path)
        is_temporary = question.stack.passes_through("tempfile")
        return change.action == "create" and (is_temporary or self._is_safe_place(path))

    def _is_only_read(self, path: str, last_written: str) -> bool:
        return path != last_written and self._history.has_read(path)

    def _is_named_by_heal(self, path: str, question: Question) -> bool:
        inputs = question.entry.inputs
        naming = [each for each in inputs if _names(each.value, path)]
        if naming:
            return any(self._is_healed(each, question) for each in naming)
        return any(self._is_healed(each, question) for each in inputs)

    def _is_safe_place(self, path: str) -> bool:
        relative = self._relative(path)
        return relative is not None and not outputs.is_obeyed(relative)

    def _relative(self, path: str) -> str | None:
        """The path from the nearest folder that is the program's to write in, if there is one."""
        folders = (
            set(map(os.path.realpath, list(self._history.folders)[:1000])) | self._history.folders
        )
        shared = {os.path.realpath(each) for each in _shared_folders()}
        folder = parent = os.path.dirname(path)
        while True:
            # One file in the home or the temporary folder does not open all that is beneath it.
            is_written = folder in folders and (folder == parent or folder not in shared)
            if is_written or folder == self._project:
                return os.path.relpath(path, folder)
            if folder == os.path.dirname(folder):
                return None
            folder = os.path.dirname(folder)

    # SQL

    def _is_sql_output(self, question: Question) -> bool:
        call = question.call
        assert call.operation is not None
        text = sql_text(call)
        if text is None:
            row, package = call.operation.row, call.operation.name.partition(".")[0]
            is_deferred = bool(row.content) and package in _MAKE_THEIR_OWN_SQL
            is_output = is_deferred or call.names[0] == "commit"
            return is_output and (not question.healing or question.healing.was_doing("sql"))
        sql = outputs.read_sql(text)
        if question.healing is not None:
            is_again = sql.form == outputs.ADDS and question.healing.was_doing("sql")
            return is_again or sql.form == outputs.READS
        if sql.form in (outputs.ADDS, outputs.UPSERTS) and sql.table in self.emptied:
            return True  # a stop now would leave the table neither old nor new
        if question.is_healed is None:
            return sql.is_output
        return sql.is_output and not self._is_written_by_heal(text, sql, question)

    def _is_written_by_heal(self, text: str, sql: outputs.Sql, question: Question) -> bool:
        given = [(each, _text_in(each.value)) for each in question.entry.inputs]
        whole = [each for each, its in given if its and _skeleton(its) == _skeleton(text)]
        tables = [each for each, its in given if its.lower() == sql.table]
        return any(self._is_healed(each, question) for each in whole or tables)

    # Requests

    def _is_request_output(self, question: Question) -> bool:
        under_way = [call for _, call in question.stack.operations()] + [question.call]
        request = next(filter(None, map(http_requests.of, under_way)), None)
        if request is None or request.method not in outputs.SAFE_METHODS:
            return False
        if any(self._handles_secrets.values()) and not self._is_unchanged(request.url, question):
            return False
        if request.host in self._history.hosts:
            return True
        if question.healing is not None:
            failed = question.healing.texts(question.healing.parts)
            return request.host in map(http_requests.host_in, failed)
        choosers = [each for each in question.entry.inputs if each.value is request.chooser.value]
        return not any(
            self._is_healed(each, question) and not self._starts_with(request.host, each, question)
            for each in choosers or question.entry.inputs
        )

    def _is_unchanged(self, url: str, question: Question) -> bool:
        """Whether a heal fetches, with nothing added, an address that the program holds."""
        healing = question.healing
        if healing is None or any(type(each.value) is dict for each in question.entry.inputs):
            return False
        tree = healcore.parse(healing.code)
        names = [each for each in ast.walk(tree) if isinstance(each, ast.Name)]
        return url in healing.texts(
            [each for each in names if each.id not in self._settled.heal_names]
        )

    def _starts_with(self, host: tuple[str, int], given: Input, question: Question) -> bool:
        frame, node = question.stack.owner, _expression(given, question)
        if frame is None or node is None:
            return False
        start = self._settled.view(frame).start_of(node)
        is_complete = re.match(r"\w+://[^/?#]*[/?#]", start) is not None
        return is_complete and http_requests.host_in(start) == host

    def _is_healed(self, given: Input, question: Question) -> bool:
        """Tracking blames a heal for all that is set under its branch. The source can tell more."""
        if question.is_healed is not None and not question.is_healed(given):
            return False
        frame, node = question.stack.owner, _expression(given, question)
        return frame is None or node is None or not self._settled.view(frame).is_fixed(node)


def sql_text(call: Call) -> str | None:
    """The statement that a driver is given. None for what a library will turn into one."""
    assert call.operation is not None
    row = call.operation.row
    if row.content and not row.target:
        return None
    given = [call.find(row.target)] if row.target else call.inputs
    texts = (each.value for each in given if each and type(each.value) in (str, bytes))
    text = next(texts, None)
    return text.decode(errors="replace") if type(text) is bytes else text


def _names(value: Any, path: str) -> bool:
    """Whether an argument names this path, its stem, its folder or something beneath it."""
    given = calls.path_of(value)
    if not given or len(given) > _LONGEST_PATH or "\0" in given:
        return False
    full = os.path.realpath(given)
    is_beneath = full.startswith(path + os.sep)
    return is_beneath or path.startswith(full) or os.path.basename(given) == os.path.basename(path)


def _text_in(value: Any) -> str:
    text = value if type(value) is str else peek(value, "text")  # as of SQLAlchemy's `text()`
    return text if type(text) is str else ""


def _skeleton(text: str) -> str:
    """SQL without its placeholders, which a library spells anew for the driver."""
    return re.sub(r"(?<!:):\w+|%\(\w+\)s|%s|\?|\$\d+|\s|%", "", text)


def _expression(given: Input, question: Question) -> ast.AST | None:
    """How the program's statement spells this argument, if that is beyond doubt."""
    frame = question.stack.owner
    if frame is None:
        return None
    parts = syntax.of(frame.f_code.co_filename).parts_at(frame.f_lineno or 0)
    named = [
        each
        for part in parts
        for each in ast.walk(part)
        if isinstance(each, ast.Call) and syntax.last_name(each.func) in question.entry.names
    ]
    if len(named) != 1 or any(isinstance(each, ast.Starred) for each in named[0].args):
        return None
    call = named[0]
    if given.keyword == "self":
        return getattr(call.func, "value", None)
    if 0 <= given.position < len(call.args):
        return call.args[given.position]
    spelt = [each.value for each in call.keywords if each.arg in (given.keyword, None)]
    return spelt[0] if spelt else ast.parse("None", mode="eval").body  # it has its default


def _shared_folders() -> list[str]:
    temporary = [os.environ.get(each, "") for each in ("TMPDIR", "TEMP", "TMP")]
    return [os.sep, os.path.expanduser("~"), "/tmp", "/var/tmp", *filter(None, temporary)]
