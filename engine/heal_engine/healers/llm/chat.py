"""A conversation with the model, within its budget, in whichever dialect its server accepts."""

import json
import os
import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from heal_engine.context import count_tokens
from heal_engine.healers import GaveUp, Turn
from heal_engine.healers.budget import Budget, Counted
from heal_engine.healers.llm import actions, prompt
from heal_engine.healers.llm.actions import Action, Unusable
from heal_engine.options import ModelOptions
from heal_runtime.secrets import secrecy
from heal_runtime.secrets.redaction import Redactor

_REPLY_TOKENS = 2048
_LARGEST_REPLY = 4 << 20
_MOST_CALLS_IN_A_REPLY = 6
_RETRY_SECONDS = (0.5, 2.0)


class _Function(BaseModel):
    name: str
    arguments: str | dict[str, Any] | None = None


class _ToolCall(BaseModel):
    id: str | None = None
    function: _Function


class _Message(BaseModel):
    content: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Counted | None = None


@dataclass(frozen=True)
class Call:
    id: str | None  # None if it was read from plain text
    action: Action | Unusable


class Endpoint:
    """Remembers, for the run, which parameters this server rejects."""

    def __init__(self, model: ModelOptions) -> None:
        # The client wants a key even for a local server that has none.
        self._client = openai.OpenAI(
            base_url=model.base_url, api_key=model.api_key or "none", max_retries=0
        )
        self.model = model
        self.redactor = Redactor(os.environ, filter(None, [model.api_key]))
        self.approve, self.relay = model.approve, model.relay
        self.takes_tools = model.relay is None
        self.parameters: dict[str, Any] = {
            "model": model.name,
            "temperature": 0,
            "max_tokens": _REPLY_TOKENS,
        }

    def send(self, request: dict[str, Any], seconds: float) -> str:
        """Returns the body of a chat completion."""
        if self.relay is not None:
            text = self.relay(request["messages"])
            return json.dumps({"choices": [{"message": {"content": text}}]})
        completions, deadline = self._client.chat.completions, time.monotonic() + seconds
        with completions.with_streaming_response.create(**request, timeout=seconds) as response:
            body = bytearray()
            try:
                # A reply that never ends would keep this thread, and fill the memory.
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _LARGEST_REPLY or time.monotonic() > deadline:
                        break
                else:
                    return body.decode("utf-8", "replace")
            except Exception as error:  # of the client's HTTP library, which it does not wrap here
                raise openai.OpenAIError from error
        raise OSError("its answer does not end")

    def post(self, path: str, request: dict[str, Any], seconds: float) -> bytes:
        """Pass on a request that an outside agent made."""
        return self._client.post(path, cast_to=bytes, body=request, options={"timeout": seconds})

    def adapt(self, complaint: str) -> bool:
        """Drop what the server complained of. False if there is nothing left to drop."""
        complaint = complaint.lower()
        if (
            "max_tokens" in self.parameters
            and "max_tokens" in complaint
            and "context" not in complaint
        ):
            self.parameters["max_completion_tokens"] = self.parameters.pop("max_tokens")
        elif rejected := next(
            (
                n
                for n in ("temperature", "max_completion_tokens")
                if n in complaint and n in self.parameters
            ),
            None,
        ):
            del self.parameters[rejected]
        elif self.takes_tools and ("tool" in complaint or "function" in complaint):
            self.takes_tools = False
        else:
            return False
        return True


class Chat:
    def __init__(
        self, endpoint: Endpoint, budget: Budget, turn: Turn, opening: str, has_tools: bool = True
    ) -> None:
        self._endpoint, self._budget, self._turn = endpoint, budget, turn
        self._has_tools = has_tools
        self._redactor = endpoint.redactor
        self._messages: list[dict[str, Any]] = [
            {"role": "user", "content": self._redacted(opening)}
        ]

    def ask(self) -> list[Call]:
        choice = self._complete()
        text = choice.message.content or ""
        made = (choice.message.tool_calls or [])[:_MOST_CALLS_IN_A_REPLY]
        reply: dict[str, Any] = {"role": "assistant", "content": text}
        self._messages.append(reply)
        if not made:
            cut_short = Unusable("Your reply was cut short. Be brief, and call one of the tools.")
            return [
                Call(
                    None, cut_short if choice.finish_reason == "length" else actions.from_text(text)
                )
            ]
        calls, reply["tool_calls"] = [], []
        for number, each in enumerate(made):
            call_id, name, given = (
                each.id or f"call{number}",
                each.function.name,
                each.function.arguments,
            )
            calls.append(Call(call_id, actions.from_call(name, given)))
            # Servers parse the history again, and fail on arguments that are not JSON.
            action = calls[-1].action
            arguments = (
                "{}" if isinstance(action, Unusable) else action.model_dump_json(exclude_unset=True)
            )
            reply["tool_calls"].append(
                {
                    "id": call_id,
                    "type": "function",
                    "function": {"name": name, "arguments": arguments},
                }
            )
        return calls

    def answer(self, call: Call, text: str) -> None:
        left = self._budget.calls_left
        text = self._redacted(text) + ("\nYour next reply is your last." if left == 1 else "")
        role = {"role": "user"} if call.id is None else {"role": "tool", "tool_call_id": call.id}
        self._messages.append({**role, "content": text})

    def _redacted(self, text: str) -> str:
        """A lone surrogate, as from a file name that is not UTF-8, cannot be sent as it is."""
        text = self._redactor.text(secrecy.redacted(text))
        return text.encode("utf-8", "backslashreplace").decode()

    def _complete(self) -> _Choice:
        approve = self._endpoint.approve if len(self._messages) == 1 else None
        if approve is not None and not approve(self._request()):
            raise GaveUp(
                "nothing was sent to the model", deliberate=self._turn.paused.is_abandoned()
            )
        pauses = iter(_RETRY_SECONDS)
        while True:
            self._stop_if_abandoned()
            request = self._request()
            estimate = count_tokens(json.dumps([request["messages"], request.get("tools")]))
            self._budget.admit(estimate)
            try:
                body = self._within_time(request)
                completion = _Completion.model_validate_json(body)
            except ValidationError:
                problem, passing = "its answer is not a chat completion", True
            except openai.APIStatusError as error:
                said = self._redactor.text(complaint_of(error))
                if error.status_code in (400, 404, 422, 500, 501) and self._endpoint.adapt(said):
                    continue
                hint = "; check OPENAI_API_KEY" if error.status_code in (401, 403) else ""
                problem = f"it answered {error.status_code}: {said[:300]}{hint}"
                passing = error.status_code == 429 or error.status_code >= 500
            except openai.OpenAIError as error:
                problem, passing = f"it could not be reached ({error.__cause__ or error})", True
            except OSError as error:
                problem, passing = str(error), False
            else:
                choice = completion.choices[0]
                estimates = estimate, count_tokens(choice.message.model_dump_json())
                self._budget.spend(self._turn.visit, completion.usage, *estimates)
                return choice
            pause = next(pauses, None) if passing else None
            if pause is None or not self._budget.calls_left:
                raise GaveUp(f"the model's endpoint failed: {problem}")
            self._turn.paused.cancelled.wait(pause)
            self._budget.seconds += pause

    def _stop_if_abandoned(self) -> None:
        if self._turn.paused.is_abandoned():
            raise GaveUp("the request was cancelled", deliberate=True)

    def _request(self) -> dict[str, Any]:
        endpoint = self._endpoint
        if not self._has_tools:
            system = {"role": "system", "content": prompt.ONE_SHOT}
            return {**endpoint.parameters, "messages": [system, *self._messages]}
        system = {"role": "system", "content": prompt.system(endpoint.takes_tools)}
        if not endpoint.takes_tools:
            return {**endpoint.parameters, "messages": [system, *map(_as_text, self._messages)]}
        tools = [
            {
                "type": "function",
                "function": {
                    "name": name,
                    "description": kind.__doc__,
                    "parameters": actions.schema(kind),
                },
            }
            for name, kind in actions.ACTIONS.items()
        ]
        return {**endpoint.parameters, "messages": [system, *self._messages], "tools": tools}

    def _within_time(self, request: dict[str, Any]) -> str:
        """The client's own time-out restarts with each byte, so we keep the deadline outside."""
        started, allowed = time.monotonic(), self._budget.seconds_left
        result: Future[str] = Future()

        def send() -> None:
            try:
                result.set_result(self._endpoint.send(request, allowed + 1))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=send, daemon=True).start()
        try:
            while not wait([result], timeout=0.1).done:
                self._stop_if_abandoned()
                if time.monotonic() - started > allowed:
                    raise self._budget.out_of_time()
            return result.result()
        finally:
            self._budget.seconds += time.monotonic() - started


def _as_text(message: dict[str, Any]) -> dict[str, Any]:
    calls = [each["function"] for each in message.get("tool_calls", ())]
    text = "\n".join(
        [
            message["content"],
            *(f'{{"tool": "{c["name"]}", "arguments": {c["arguments"]}}}' for c in calls),
        ]
    )
    return {"role": "user" if message["role"] == "tool" else message["role"], "content": text}


def complaint_of(error: openai.APIStatusError) -> str:
    body = error.body
    return " ".join(
        str(body.get("message", body) if isinstance(body, dict) else body or error.message).split()
    )
