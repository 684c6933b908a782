"""Asks a server for a chat completion, as OpenAI, Ollama, llama.cpp and vLLM offer them.

The ``openai`` package would nearly double the start-up, and reads an error's body with no limit.
"""

import json
import os
import random
import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from time import monotonic, sleep
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import HTTPError, InvalidHeader, ReadTimeoutError
from urllib3.util import Retry

from fairseq_mmt.common.errors import InputError, SetupError, UpstreamError

KEY_VARIABLE = "MMT_API_KEY"
PAUSES = (1.0, 2.0, 4.0, 8.0)  # seconds before each new request
_LONGEST_PAUSE = 120  # that a server may ask for
_CONNECTING = 10  # seconds
_MAX_REPLY_BYTES = 2**22
_LIMITS = {"max_tokens", "max_completion_tokens"}  # OpenAI's newer models take only the second
_HINTS = {"chat_template_kwargs", "reasoning_effort"}  # each tells some servers not to think
_BLIND = r"(?i)image input|(support|not a) (images|vision|multi-?modal)|image_url|at most 0 image"


class Reply(NamedTuple):
    text: str
    ending: str  # "stop", "length", "content_filter", "refusal", ...
    is_from_ollama: bool = False


class _Answer(NamedTuple):
    status: int
    body: object  # parsed JSON, or else text
    pause: float = 0  # seconds that the server asks us to wait


class ChatClient:
    """Raises a ``SetupError`` if all requests would fail, and an ``InputError`` if only one did."""

    def __init__(self, url: str, model: str, timeout: float) -> None:
        self._url, self._model, self._timeout = _checked(url), model, timeout
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise SetupError(
                f"{KEY_VARIABLE} holds a space or a letter that no key has. Set it again."
            )
        self._refused: set[str] = set()

    def complete(self, request: Mapping[str, object]) -> Reply:
        """Sends the request, less those options that the server refuses."""
        pauses, refused = iter(PAUSES), set(self._refused)
        while True:
            body = {name: value for name, value in request.items() if name not in refused}
            if "max_tokens" in refused and not refused >= _LIMITS:
                body["max_completion_tokens"] = request["max_tokens"]
            answer = self._post({"model": self._model, "stream": False, **body})
            if answer.status == 200:
                self._refused |= refused  # only now is it sure that those were to blame
                return self._reply(answer.body)
            message = self._message(answer.body)
            self._stop_if_hopeless(answer, message)
            if answer.status in (400, 422) and (blamed := _blamed(body, message)):
                refused |= blamed
                continue
            is_passing = answer.status in (0, 408, 429) or answer.status >= 500
            if not is_passing or (pause := next(pauses, None)) is None:
                if not answer.status:
                    raise SetupError(f"{self._url} does not answer ({message}). Check --server.")
                kind = UpstreamError if is_passing else InputError
                raise kind(f"the server answered {answer.status} ({message}).")
            pause *= 6 if answer.status == 429 else 1  # to outlast a limit by the minute
            sleep(max(min(answer.pause, _LONGEST_PAUSE), pause * random.uniform(0.75, 1.25)))

    def _stop_if_hopeless(self, answer: _Answer, message: str) -> None:
        status, whole = answer.status, str(answer.body)
        if re.search(_BLIND, message):
            raise SetupError(
                f'"{self._model}" cannot see pictures ({message}). Name a vision model with '
                "--text-model, or give the captions with no --image or column of pictures."
            )
        if status in (401, 403):  # whose message may quote a part of the key
            state = "Check" if self._key else "Put your key into"
            raise SetupError(f"{self._url} refuses the request ({status}). {state} {KEY_VARIABLE}.")
        if status in (404, 405) or 300 <= status < 400:
            raise SetupError(
                f"{self._url} answered {status} ({message}). Check that --server ends in /v1, and "
                f'that it has the --text-model "{self._model}".'
            )
        # Gemini has OpenAI's words for "no credit" also for a limit that ends within a minute.
        is_gemini = "RESOURCE_EXHAUSTED" in whole
        is_spent = "PerDay" in whole if is_gemini else "current quota" in message
        if status == 402 or (status == 429 and is_spent):
            raise SetupError(f"{self._url} answered {status} ({message}).")

    def _post(self, body: Mapping[str, object]) -> _Answer:
        """Sends one request, and follows no redirection. Status 0 is a connection that failed."""
        deadline, content = monotonic() + self._timeout, bytearray()
        late = UpstreamError(
            f"the server took over {self._timeout:g} seconds. Raise --server-timeout, or lower "
            "--server-requests."
        )
        try:
            with requests.Session() as session:
                session.trust_env = not _is_this_machine(self._url)  # which needs no proxy
                with session.post(
                    f"{self._url}/chat/completions",
                    json=body,
                    auth=self._signed,
                    timeout=(min(_CONNECTING, self._timeout), self._timeout),
                    allow_redirects=False,
                    stream=True,
                ) as response:
                    while block := response.raw.read1(2**16, decode_content=True):
                        content += block
                        if monotonic() > deadline:
                            raise late
                        if len(content) > _MAX_REPLY_BYTES:
                            raise InputError(
                                "the server's reply is over 4 MiB, which is the limit."
                            )
        except (requests.ReadTimeout, ReadTimeoutError):
            raise late from None
        except (requests.RequestException, HTTPError, OSError) as error:
            reason = re.search(r"\[(?:Errno -?\d+|SSL[^\]]*)\] ([^'\")]+)", str(error))
            return _Answer(0, reason[1] if reason else type(error).__name__)
        text = content.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            text = json.loads(text)
        with suppress(InvalidHeader, KeyError):
            pause = Retry().parse_retry_after(response.headers["Retry-After"])
            return _Answer(response.status_code, text, pause)
        delay = re.search(r"retryDelay\W+(\d{1,6})", str(text))  # Gemini's
        return _Answer(response.status_code, text, int(delay[1]) + 1 if delay else 0)

    def _signed(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Adds the key, if any. With no ``auth`` at all, requests would send that of ~/.netrc."""
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _reply(self, body: Any) -> Reply:
        try:
            choice = body["choices"][0]
            message, ending = choice["message"], str(choice.get("finish_reason"))
            content = message.get("content") or ""
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            text = self._without_key(content)
        except (LookupError, TypeError, AttributeError):
            raise UpstreamError(
                f"the server's reply is no chat completion ({self._message(body)})."
            ) from None
        if ending == "length" and (not text.strip() or "think>" in text):
            self._refused |= _LIMITS  # it thinks at length, so only its context shall limit it
        is_from_ollama = body.get("system_fingerprint") == "fp_ollama"
        return Reply(text, "refusal" if message.get("refusal") else ending, is_from_ollama)

    def _message(self, body: object) -> str:
        """The error message in a reply, wherever this kind of server puts it, safe to print."""
        body = body[0] if isinstance(body, list) and body else body
        for key in ("error", "message", "detail"):
            body = body.get(key, body) if isinstance(body, dict) else body
        printable = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", self._without_key(str(body)))
        return " ".join(printable.split())[:200]

    def _without_key(self, text: str) -> str:
        text = text.encode(errors="replace").decode()
        # A dummy such as "none" or "ollama" is no secret, and may be a word of the translation.
        is_word = self._key.isalpha() and len(self._key) < 8
        return text.replace(self._key, "[key]") if len(self._key) > 3 and not is_word else text


def _blamed(body: Mapping[str, object], message: str) -> set[str]:
    """The options that a refusal may be about. Many servers refuse a hint without naming it."""
    options = body.keys() - {"messages"}
    named = {name for name in options if name in message}
    return named or options & (_LIMITS if "context" in message else _HINTS)


def _checked(url: str) -> str:
    """The server's base URL. A refused one is not shown in the error, since it may hold a key."""
    try:
        parts = urlsplit(url.strip())
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or "@" in parts.netloc or parts.query or parts.fragment:
        raise SetupError(
            f"--server must be like http://localhost:11434/v1. A key goes into {KEY_VARIABLE}."
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _is_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost"
