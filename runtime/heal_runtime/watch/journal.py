"""The format of a run's old versions: `old/journal.jsonl` in its record, beside the copies.

The program's processes append one JSON object a line, each before the change that it announces.
`heal_engine.old_versions` reads them. Each has `format`, `step` and `path`.
"""

FORMAT = 1
FOLDER = "old"
FILE = "journal.jsonl"
# These appear in the record, to tell the run's other processes.
STOP_MARKER = "stopped"
DROP_MARKER = "dropped"

KEPT = "kept"  # with `copy_name`, `mode`, `size` and `mtime_ns`; for a symbolic link, `target`
NOT_KEPT = "not kept"  # with `why`
APPENDED = "appended"  # with `size`
MADE = "made"
MOVED = "moved"  # with `to`
FOLDER_MADE = "folder made"
FOLDER_REMOVED = "folder removed"  # with `mode`
REWRITING = "rewriting"  # a kept file was opened to be rewritten
WHOLE = "whole"  # and was then closed in good order
DATABASE = "database"  # SQLite had it open, and its changes cannot be undone
