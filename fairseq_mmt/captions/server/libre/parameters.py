"""Reads a request's parameters from JSON, a form or the query, as LibreTranslate's clients send."""

import base64
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request

from fairseq_mmt.captions.server import limits
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import decode, parse_json

_MAX_FIELDS = 2 * limits.TEXTS + 20


class Parameters:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = {
            name: value for name, value in values.items() if value not in (None, "", [])
        }

    @classmethod
    async def of(cls, request: Request) -> "Parameters":
        kind = request.headers.get("content-type", "").lower()
        query = _gathered(request.query_params.multi_items())
        if kind.startswith("multipart/"):
            return cls(query | _gathered(await _parts(request)))
        body = decode(await request.body(), "the request", composed=False)
        if "json" not in kind and not body.lstrip().startswith("{"):
            return cls(query | _gathered(_fields(body)))
        if not isinstance(sent := parse_json(body, "the request"), dict):
            raise InputError('the request must be a JSON object, like {"q": "A dog runs.", ...}.')
        return cls(query | sent)

    def is_list(self, name: str) -> bool:
        return isinstance(self._values.get(name), list)

    def optional(self, name: str) -> str | None:
        return self.required(name) if name in self._values else None

    def required(self, name: str) -> str:
        if name not in self._values:
            raise InputError(f"the request has no {name}. Add that parameter.")
        if not isinstance(value := self._values[name], str):
            raise InputError(f"{name} must be text, but is {value!r:.60}.")
        return value

    def listed(self, name: str) -> list[str]:
        """The parameter as a list of texts, whether it is one or several. Null counts as empty."""
        values = self._values[name] if self.is_list(name) else [self.required(name)]
        if not all(isinstance(value, str | None) for value in values):
            raise InputError(f"{name} must be text or a list of texts.")
        return [value or "" for value in values]

    def texts(self) -> list[str]:
        texts = self.listed("q")
        if len(texts) > limits.TEXTS or max(map(len, texts)) > limits.CHARACTERS:
            raise HTTPException(
                413,
                f"q may hold {limits.TEXTS:,} texts of {limits.CHARACTERS:,} characters each. "
                "Split it.",
            )
        return texts

    def alternatives(self) -> int:
        try:
            count = int(self._values.get("alternatives", 0))
        except (TypeError, ValueError, OverflowError):
            raise InputError("alternatives must be a whole number.") from None
        if count > limits.ALTERNATIVES:
            raise InputError(f"alternatives must be at most {limits.ALTERNATIVES}, but is {count}.")
        return max(count, 0)

    def is_on(self, name: str) -> bool:
        return str(self._values.get(name)).lower() in ("true", "1")


def _gathered(fields: list[tuple[str, str]]) -> dict[str, object]:
    """A form's fields by name. It holds a list as q=a&q=b, or as q[]=a&q[]=b."""
    by_name: dict[str, list[str]] = {}
    for name, value in fields:
        by_name.setdefault(name, []).append(value)
    return {
        name.removesuffix("[]"): values if len(values) > 1 or name.endswith("[]") else values[0]
        for name, values in by_name.items()
    }


def _fields(body: str) -> list[tuple[str, str]]:
    """Parses a form as UTF-8. Starlette would read ``curl -d``'s unescaped accents as Latin-1."""
    try:
        return parse_qsl(body, True, errors="strict", max_num_fields=_MAX_FIELDS)
    except UnicodeDecodeError:
        raise InputError("the form is not UTF-8. Send it as UTF-8.") from None
    except ValueError:
        raise HTTPException(413, f"the form has over {_MAX_FIELDS:,} fields. Split it.") from None


async def _parts(request: Request) -> list[tuple[str, str]]:
    fields = []
    async with request.form(max_fields=_MAX_FIELDS, max_part_size=limits.REQUEST_BYTES) as form:
        for name, part in form.multi_items():
            if isinstance(part, str):
                fields.append((name, part))
            elif name.startswith("image"):
                content = base64.b64encode(await part.read()).decode()
                fields.append((name, f"data:;base64,{content}"))
            else:
                fields.append((name, decode(await part.read(), name, composed=False)))
    return fields
