"""A paused crash, and what the guard finds, as diagnostics."""

from lsprotocol import types
from pygls.workspace import Workspace

from heal_engine import wording
from heal_engine.messages import Crash, Operation
from heal_server.lsp import documents

SOURCE = "heal-lsp"


def crash_diagnostic(workspace: Workspace, crash: Crash) -> types.Diagnostic:
    statement, origin = crash.statement, crash.stack[0]
    related = []
    if origin.number < 0 and not origin.path.startswith("<"):
        where = documents.range_of(workspace, origin.path, (origin.line, 0, origin.line, 0))
        location = types.Location(uri=documents.uri_of(workspace, origin.path), range=where)
        related.append(
            types.DiagnosticRelatedInformation(
                location=location, message=f"Raised here, in {origin.function}"
            )
        )
    doubt = " (may be handled later)" if crash.may_be_handled else ""
    return types.Diagnostic(
        range=documents.range_of(workspace, statement.path, statement.span),
        message=f"Paused on {crash.headline}{doubt}",
        severity=types.DiagnosticSeverity.Error,
        source=SOURCE,
        code="crash",
        related_information=related or None,
    )


def operation_diagnostic(workspace: Workspace, operation: Operation) -> types.Diagnostic:
    """Its code is the kind of operation. An operation that is held is an error, as a crash is."""
    related = [
        types.DiagnosticRelatedInformation(
            location=types.Location(
                uri=documents.uri_of(workspace, step.path),
                range=documents.range_of_line(workspace, step.path, step.line),
            ),
            message=step.text,
        )
        for step in operation.trail
        if step.path
    ]
    is_held = operation.stage == "dynamic" and not operation.is_by_heal
    severity = types.DiagnosticSeverity.Information
    if operation.is_definite and operation.action in ("ask", "block"):
        is_error = is_held or operation.action == "block"
        severity = types.DiagnosticSeverity.Error if is_error else types.DiagnosticSeverity.Warning
    held = f"Paused before {operation.call} ({operation.kind}), which depends on a heal"
    return types.Diagnostic(
        range=documents.range_of_line(workspace, operation.path, operation.line),
        message=held if is_held else f"The heal {wording.finding(operation)}",
        severity=severity,
        source=SOURCE,
        code=operation.kind,
        related_information=related,
    )
