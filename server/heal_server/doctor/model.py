"""Send the user's model one line, and nothing of the project. With no model, send nothing."""

import json
from concurrent.futures import Future
from threading import Thread

from heal_engine.errors import UsageError
from heal_engine.options import ModelOptions
from heal_server.doctor.check import Check

_SECONDS = 30
_GREETING = [{"role": "user", "content": "Reply with the one word: ready"}]
_ADDRESS = (
    "Check --base-url or OPENAI_BASE_URL, which mostly ends in /v1, and that the server is up."
)
_BY_STATUS = {
    401: "Set OPENAI_API_KEY to a key for this endpoint.",
    403: "Set OPENAI_API_KEY to a key that may use this model.",
    404: f"Check the model's name. {_ADDRESS}",
    429: "Check the account's quota, or try again later.",
}


def check_model(name: str | None, base_url: str | None) -> Check:
    try:
        model = ModelOptions.configured(name, base_url)
    except UsageError as error:
        return Check("FAIL", str(error), _ADDRESS)
    if model is None:
        return Check(
            "note",
            "none is named, so the built-in rules suggest the heals",
            "For a model, set OPENAI_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL.",
        )
    if not (model.base_url or model.api_key):
        return Check(
            "FAIL",
            f"{model.name} has neither a key nor an address",
            "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.",
        )
    # The client's own time-out restarts with each byte.
    result: Future[Check] = Future()
    Thread(target=lambda: result.set_result(_greet(model)), daemon=True).start()
    try:
        return result.result(_SECONDS + 5)
    except TimeoutError:
        return Check("FAIL", f"{model.name} did not finish a reply in {_SECONDS} s", _ADDRESS)


def _greet(model: ModelOptions) -> Check:
    import openai  # it takes a second

    from heal_engine.healers.llm.chat import Endpoint, complaint_of
    from heal_runtime.secrets.redaction import Redactor

    redact = Redactor({}, filter(None, [model.api_key])).text
    name = redact(f"{model.name} at {model.base_url or 'OpenAI'}")
    try:
        endpoint = Endpoint(model)
        while True:
            try:
                body = endpoint.send({**endpoint.parameters, "messages": _GREETING}, _SECONDS)
                break
            except openai.APIStatusError as error:
                if error.status_code not in (400, 422) or not endpoint.adapt(complaint_of(error)):
                    raise
    except openai.APIStatusError as error:
        status, said = error.status_code, redact(complaint_of(error))[:200]
        mend = _BY_STATUS.get(status, "Check the model's name, and the server's log.")
        return Check("FAIL", f"{name} answered {status}: {said}", mend)
    except Exception as error:
        why = redact(str(error.__cause__ or error))
        return Check("FAIL", f"{name} could not be reached: {why}", _ADDRESS)
    try:
        json.loads(body)["choices"][0]["message"]
    except (ValueError, LookupError, TypeError):
        return Check("FAIL", f"{name} answered, but not with a chat completion", _ADDRESS)
    return Check("ok", f"{name} answered")
