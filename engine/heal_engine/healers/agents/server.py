"""What an agent talks to: HTTP on loopback, with a token that lasts for one turn."""

import hmac
import json
import secrets
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from typing import Any

_LARGEST_BODY = 32 << 20


@dataclass(frozen=True)
class Answer:
    code: int
    body: bytes
    content_type: str = "application/json"


def said(status: str, text: str, code: int = 200) -> Answer:
    # An OpenAI client looks for its message under `error`.
    error = {"error": {"message": text}} if code != 200 else {}
    return Answer(code, json.dumps({"status": status, "text": text, **error}).encode())


OVER = said("over", "The program is no longer paused here.", 410)


@dataclass(frozen=True)
class Request:
    path: str
    body: dict[str, Any]
    answer: Future[Answer] = field(default_factory=Future)


class Server(ThreadingHTTPServer):
    """Only queues the requests. The healer's thread answers them, so they never overlap a heal."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.token = f"http://127.0.0.1:{self.server_port}", secrets.token_hex(16)
        self.requests: SimpleQueue[Request] = SimpleQueue()
        self._closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def ask(self, request: Request) -> Answer:
        self.requests.put(request)
        while True:
            try:
                return request.answer.result(timeout=0.2)
            except TimeoutError:
                if self._closed.is_set():
                    return OVER

    def close(self) -> None:
        self._closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """An agent that hangs up is no news for the user's terminal."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_POST(self) -> None:
        answer = self._answer()
        self.send_response(answer.code)
        self.send_header("Content-Type", answer.content_type)
        self.send_header("Content-Length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)

    do_GET = do_CONNECT = do_POST

    def _answer(self) -> Answer:
        if not self.path.startswith("/"):  # it was sent to us as the agent's proxy
            return said("error", "An agent has no network here.", 403)
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _LARGEST_BODY:
            return said("error", f"Give a Content-Length of at most {_LARGEST_BODY:,}.", 413)
        data = self.rfile.read(int(length))
        offered = self.headers.get("Authorization", "").encode("utf-8", "replace")
        if not hmac.compare_digest(offered, f"Bearer {self.server.token}".encode()):
            return said("error", "Send the header `Authorization: Bearer $HEAL_API_TOKEN`.", 401)
        if self.command != "POST":
            return said("error", "Every request is a POST.", 405)
        try:
            body = json.loads(data or b"{}")
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            return said("error", "The body must be a JSON object.", 400)
        return self.server.ask(Request(self.path.partition("?")[0], body))

    def log_message(self, *_: object) -> None:
        pass
