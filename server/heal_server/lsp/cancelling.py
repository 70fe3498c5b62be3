"""Bring an editor's `$/cancelRequest` to the thread that works on its command."""

import asyncio
import inspect
import threading
from concurrent.futures import Future
from typing import Any

from lsprotocol import types
from pygls.protocol import LanguageServerProtocol, lsp_method


class CancellableCommands(LanguageServerProtocol):
    """pygls runs a command in a task that its request does not cancel. Here they are one task."""

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(  # type: ignore[override]
        self, params: types.ExecuteCommandParams
    ) -> Any:
        handler, args, kwargs = next(super().lsp_workspace__execute_command(params))
        result = handler(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result


async def outcome_of(work: Future[str], cancelled: threading.Event) -> dict[str, str]:
    """A command's result. If the editor stops waiting for it, `cancelled` is set."""
    try:
        return {"outcome": await asyncio.wrap_future(work)}
    except asyncio.CancelledError:
        cancelled.set()
        raise
