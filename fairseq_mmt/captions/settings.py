"""Which parts a ready translator is made of. Importing this costs no torch."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from pathlib import Path
from typing import Any

from fairseq_mmt.captions.options import flag_of
from fairseq_mmt.captions.wishes import Wishes
from fairseq_mmt.common.errors import InputError

TEXT_MODEL = "google-t5/t5-base"
IMAGE_TEXT_MODEL = "google/siglip2-base-patch16-224"
SIMILARITY_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_MODEL = "none"
DOWNLOAD_SIZES = {
    TEXT_MODEL: "0.9 GB",
    "google-t5/t5-large": "3.0 GB",
    IMAGE_TEXT_MODEL: "1.5 GB",
    SIMILARITY_MODEL: "0.5 GB",
}
_LOCAL_ONLY = ("image_text_model", "dictionary", "wordnet", "guess_gender", "tagger", "detector")
_SERVER_ONLY = ("server_requests", "server_timeout")
MAX_SERVER_REQUESTS = 64
_PAIRS_OF_TEXT_MODEL = (("en", "de"), ("en", "fr"), ("en", "ro"))
# FreeDict's English-French has only 8,800 headwords, so the large German ones lend theirs.
_DICTIONARIES = {("en", "fr"): ("eng-fra", "eng-deu+deu-fra", "fra-deu")}
_FREEDICT_CODES = {"ro": "rom", "sw": "swh"}  # where they are not ISO 639-3's
_TAGGERS = {"en": "en_core_web_md", "zh": "zh_core_web_md", "no": "nb_core_news_md"}
# With a script or a region, as in zh-Hant, arb_Arab and pt-BR.
_LANGUAGE = r"(?i:([a-z]{2,3})(?:[-_]([a-z]{4}))?)(?:(?:_|-(?=[A-Z]{2}))([A-Za-z]{2}))??"


def language_pair(model: Path) -> tuple[str, str] | None:
    """The two languages of a name like en-de. None for other names, or if it is a folder."""
    match = re.fullmatch(f"{_LANGUAGE}-{_LANGUAGE}", str(model))
    if not match or model.is_dir():
        return None
    source, target = (
        "-".join(filter(None, (lang.lower(), script.title(), region.upper())))
        for lang, script, region in (match.groups("")[:3], match.groups("")[3:])
    )
    return source, target


def freedict_code(lang: str) -> str:
    from fairseq_mmt.text.languages import plain_language, three_letters

    return _FREEDICT_CODES.get(plain_language(lang)) or three_letters(lang)


@dataclass(frozen=True)
class ReadySettings:
    source_lang: str
    target_lang: str
    text_model: str
    dictionary: tuple[str, ...] = ()
    wordnet: str | None = None  # its folder, if not the system's
    tagger: str = ""
    image_text_model: str = IMAGE_TEXT_MODEL
    similarity_model: str = SIMILARITY_MODEL
    detector: str | None = None
    glossary: Path | None = None
    guess_gender: bool = False
    keep: tuple[str, ...] = ()
    wishes: Wishes = Wishes()
    beam: int = 4
    lenpen: float = 1.0
    cpu: bool = False
    server: str | None = None
    server_requests: int = 8  # at a time
    server_timeout: float = 300  # seconds for one request
    explain: bool = False  # a server translates again without the picture
    takes_terms: bool = False  # the text model was fine-tuned to be given terms in its source

    @property
    def langs(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    @property
    def plain_langs(self) -> tuple[str, str]:
        """With no script or region."""
        from fairseq_mmt.text.languages import plain_language

        return plain_language(self.source_lang), plain_language(self.target_lang)

    @classmethod
    def of(cls, pair: tuple[str, str], stated: Mapping[str, object]) -> "ReadySettings":
        """Checks the options of ``Translator.load``, and adds the pair's defaults."""
        options: dict[str, Any] = {
            name: value for name, value in stated.items() if value is not None
        }
        _refuse(options, ("backbone", "unkpen"), "is for an exported model. Leave it out.")
        _check_languages(pair)
        if "server" in options:
            _check_for_server(options)
        else:
            _refuse(options, _SERVER_ONLY, "goes with --server.")
            options = {**_local_defaults(pair), **options}
        names = {field.name for field in fields(cls) if field.type in (str, str | None)}
        for name in options.keys() & names:
            options[name] = _name(name, options[name])
        if "glossary" in options:
            options["glossary"] = Path(_name("glossary", options["glossary"]))
        for name in options.keys() & {"dictionary", "keep"}:
            values = options[name] if isinstance(options[name], list | tuple) else [options[name]]
            options[name] = tuple(_name(name, value) for value in values)
        wishes = Wishes().but(**{name: options.pop(name, None) for name in Wishes._fields})
        return cls(*pair, wishes=wishes, **options)


def _check_languages(pair: tuple[str, str]) -> None:
    import langcodes

    for lang in pair:
        if not langcodes.tag_is_valid(lang):
            raise InputError(
                f'there is no folder {"-".join(pair)}, and "{lang}" is no language code. Give a '
                "pair like en-de."
            )
    if pair[0] == pair[1]:
        raise InputError(f"{'-'.join(pair)} names one language twice. Give a pair like en-de.")


def _local_defaults(pair: tuple[str, str]) -> dict[str, object]:
    from fairseq_mmt.text import opus_mt
    from fairseq_mmt.text.languages import plain_language

    source, target = plain = plain_language(pair[0]), plain_language(pair[1])
    return {
        "text_model": TEXT_MODEL if plain in _PAIRS_OF_TEXT_MODEL else opus_mt.model_name(*plain),
        "dictionary": _DICTIONARIES.get(plain, f"{freedict_code(source)}-{freedict_code(target)}"),
        "tagger": _TAGGERS.get(source, f"{source}_core_news_md"),
    }


def _check_for_server(options: Mapping[str, object]) -> None:
    _refuse(options, (*_LOCAL_ONLY, "beam", "lenpen"), "has no use with --server. Leave it out.")
    if "text_model" not in options:
        raise InputError("--server needs --text-model, with the model's name on that server.")
    requests, seconds = (options.get(name, 1) for name in _SERVER_ONLY)
    if type(requests) is not int or not 1 <= requests <= MAX_SERVER_REQUESTS:
        raise InputError(f"--server-requests must be from 1 to {MAX_SERVER_REQUESTS}.")
    if not isinstance(seconds, Real) or not 0 < float(seconds) <= 86_400:
        raise InputError("--server-timeout must be a number of seconds, up to a day.")


def _refuse(options: Mapping[str, object], names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if options.get(name):
            raise InputError(f"{flag_of(name)} {reason}")


def _name(option: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value).strip():
        raise InputError(f"{option} must be a name or a path, but is {value!r:.60}.")
    return os.fsdecode(value)
