"""The requests that the language server answers."""

import asyncio
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from heal_server.lsp import documents
from heal_server.lsp.crashes import Crashes

HEAL_COMMAND = "heal-lsp.heal"
HEAL_TITLE, DECIDE_TITLE = "Heal and continue", "Allow or stop this operation"


def create_server() -> tuple[LanguageServer, Crashes]:
    server = LanguageServer("heal-lsp", version("heal-lsp"))
    crashes = Crashes(server)

    @server.feature(types.INITIALIZE)
    def started(_: types.InitializeParams) -> None:
        crashes.announce(documents.workspace_roots(server.workspace))

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def moved(_: types.DidChangeWorkspaceFoldersParams) -> None:
        crashes.announce(documents.workspace_roots(server.workspace))

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(_: types.DidOpenTextDocumentParams) -> None:
        crashes.publish()  # the client may spell the file's URI in another way than we guessed

    @server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION,
        types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
    )
    def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        if params.context.only and types.CodeActionKind.QuickFix not in params.context.only:
            return []
        return [
            types.CodeAction(
                title=title,
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[diagnostic],
                is_preferred=True,
                command=types.Command(title=title, command=HEAL_COMMAND, arguments=[key]),
            )
            for key, diagnostic in crashes.in_document(params.text_document.uri)
            for title in [HEAL_TITLE if diagnostic.code == "crash" else DECIDE_TITLE]
            if key is not None
            and diagnostic.range.start.line <= params.range.end.line
            and params.range.start.line <= diagnostic.range.end.line
        ]

    @server.command(HEAL_COMMAND)
    async def heal(key: str) -> dict[str, str]:
        return {"outcome": await asyncio.wrap_future(crashes.heal(key))}

    return server, crashes
