"""Stand between an agent and its model.

So the user's key stays with us, the budget and the temperature hold for every agent, what its
commands print is redacted, and its trajectory needs no reader for each agent's own log.
"""

import functools
import json
import threading

import openai

from heal_engine.context import count_tokens
from heal_engine.healers import GaveUp, Turn
from heal_engine.healers.agents import transcript
from heal_engine.healers.agents.server import Answer, Request, said
from heal_engine.healers.budget import Budget
from heal_engine.healers.llm.chat import Endpoint, complaint_of

PATHS = ("/v1/chat/completions", "/v1/responses")
_MOST_FAILURES = 3  # in a row; agents retry for many minutes


class Meter:
    def __init__(self, endpoint: Endpoint, budget: Budget, turn: Turn) -> None:
        self._endpoint, self._budget, self._turn = endpoint, budget, turn
        self._redact = functools.cache(
            lambda text: endpoint.redactor.text(turn.paused.redact(text))
        )
        self._approve = endpoint.approve
        self._noted: set[tuple[str, str]] = set()
        self._failures = 0
        self._fatal: str | None = None

    def check(self) -> None:
        if self._fatal:
            raise GaveUp(f"the model's endpoint failed: {self._fatal}")

    def forward(self, request: Request) -> None:
        """Returns at once. The request is answered when the model has answered."""
        body = request.body
        transcript.redact_outputs(body, self._redact)
        for key, command, output in transcript.commands(body):
            # What it asks of the paused program is noted where that is answered.
            if (key, command) not in self._noted and "heal-client" not in command:
                self._noted.add((key, command))
                self._turn.visit.note("explore", command, output)
        body["model"] = self._endpoint.model.name
        if body.get("stream") and "messages" in body:
            body["stream_options"] = {"include_usage": True}
        approve, self._approve = self._approve, None
        if approve is not None and not approve(body):
            raise GaveUp("nothing was sent to the model")
        self._budget.admit(0)
        threading.Thread(
            target=lambda: request.answer.set_result(self._send(request)), daemon=True
        ).start()

    def _send(self, request: Request) -> Answer:
        parameters, body = self._endpoint.parameters, request.body
        body.pop("temperature", None)
        if "temperature" in parameters:
            body["temperature"] = parameters["temperature"]
        try:
            path = request.path.removeprefix("/v1")
            answer = self._endpoint.post(path, body, self._budget.seconds_left + 1)
        except openai.APIStatusError as error:
            complaint, code = self._endpoint.redactor.text(complaint_of(error)), error.status_code
            if "temperature" in complaint.lower() and "temperature" in body:
                parameters.pop("temperature", None)
                return self._send(request)
            hints = {401: "; check OPENAI_API_KEY", 404: f"; this agent needs {request.path}"}
            self._failed(
                f"it answered {code}: {complaint[:300]}{hints.get(code, '')}", code in hints
            )
            return said("error", complaint, code)
        except (openai.OpenAIError, ValueError) as error:  # or text that cannot be encoded
            self._failed(f"it could not be reached ({error.__cause__ or error})", False)
            return said("error", "The model could not be reached.", 502)
        self._failures = 0
        estimates = count_tokens(json.dumps(body)), count_tokens(answer.decode(errors="replace"))
        self._budget.spend(self._turn.visit, transcript.counted(answer), *estimates)
        return Answer(
            200, answer, "text/event-stream" if body.get("stream") else "application/json"
        )

    def _failed(self, problem: str, is_final: bool) -> None:
        self._failures += 1
        if is_final or self._failures >= _MOST_FAILURES:
            self._fatal = problem
