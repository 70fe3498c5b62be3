"""Whether a protected call that a heal reaches is an output: yes, no, or None if the run must tell.

"No" refuses the heal under `--yes`, so it is given only where the watch would surely say the same.
"""

import os
from typing import NamedTuple

from heal_guard.effects.table import Row
from heal_guard.outputs import SAFE_METHODS, is_obeyed, read_sql
from heal_guard.policy import OUTPUT_KINDS
from heal_static.state import Taint

_HTTP_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class Reach(NamedTuple):
    """What the analysis knows of the call."""

    row: Row
    method: str  # the function's name, or a request's own argument for it
    target: object  # its value, if that is known
    target_taint: Taint | None
    content_taint: Taint | None
    is_to_stream: bool  # an open file, whose opening was judged by itself
    is_by_heal: bool
    is_for_failed_statement: bool  # the heal names the target as that statement does
    may_have_made_files: bool  # since the run's first heal
    folder: str


def is_output(kind: str, reach: Reach) -> bool | None:
    if kind not in OUTPUT_KINDS or kind != reach.row.kind:
        return False
    if kind == "delete":
        return None if reach.may_have_made_files else False
    if not reach.row.target:
        return None
    verdict = {"write": _of_write, "sql": _of_sql, "network": _of_request}[kind](reach)
    is_heals_own = reach.is_by_heal and not (reach.is_to_stream or reach.is_for_failed_statement)
    return None if verdict and is_heals_own else verdict


def _of_write(reach: Reach) -> bool | None:
    taint, name = reach.target_taint, reach.target
    if reach.is_to_stream:
        return True
    if taint is None:
        # The failed statement may have been reading the file that the heal would fill.
        is_in_doubt = reach.is_by_heal and reach.row.form != "makes"
        return None if is_in_doubt or (reach.row.form == "moves" and reach.content_taint) else True
    if not taint.is_definite or type(name) is not str:
        return None
    overwrites = reach.row.form != "makes" and os.path.isfile(os.path.join(reach.folder, name))
    if is_obeyed(os.path.basename(name)) or (overwrites and not reach.may_have_made_files):
        return False
    return None


def _of_sql(reach: Reach) -> bool | None:
    taint, text = reach.target_taint, reach.target
    if type(text) is not str:
        return None
    if not read_sql(text).is_output:
        return False
    return True if taint is None else None


def _of_request(reach: Reach) -> bool | None:
    method = reach.method.upper()
    if method not in SAFE_METHODS:
        return False if method in _HTTP_METHODS else None
    return None if reach.target_taint or reach.content_taint else True
