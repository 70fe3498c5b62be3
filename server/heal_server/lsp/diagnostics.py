"""A paused crash as a diagnostic."""

from lsprotocol import types
from pygls.workspace import Workspace

from heal_engine.messages import Crash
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
