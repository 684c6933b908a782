"""Which parts a ready translator is made of. Importing this costs no torch."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq_mmt.support.errors import InputError

TEXT_MODEL = "google-t5/t5-base"
IMAGE_TEXT_MODEL = "google/siglip2-base-patch16-224"
DOWNLOAD_SIZES = {TEXT_MODEL: "0.9 GB", IMAGE_TEXT_MODEL: "1.5 GB"}
READY_ONLY = ("text_model", "image_text_model", "dictionary", "glossary", "guess_gender")
_PAIRS_OF_TEXT_MODEL = (("en", "de"), ("en", "fr"), ("en", "ro"))
# FreeDict's English-French has only 8,800 headwords, so the large German ones lend theirs.
_DICTIONARIES = {("en", "fr"): ("eng-fra", "eng-deu+deu-fra", "fra-deu")}


def language_pair(model: Path) -> tuple[str, str] | None:
    """Of a name like en-de. A folder of that name wins."""
    match = re.fullmatch(r"([a-z]{2,3})-([a-z]{2,3})", str(model).lower())
    return (match[1], match[2]) if match and not model.is_dir() else None


def three_letters(lang: str) -> str:
    """ISO 639-3, by which FreeDict and NLLB go."""
    import langcodes

    try:
        return langcodes.Language.get(lang, normalize=False).to_alpha3()
    except (LookupError, ValueError):
        raise InputError(f'"{lang}" is no language code. Give a pair like en-de.') from None


@dataclass(frozen=True)
class ReadySettings:
    source_lang: str
    target_lang: str
    text_model: str
    dictionary: tuple[str, ...]
    tagger: str
    image_text_model: str = IMAGE_TEXT_MODEL
    detector: str | None = None
    glossary: Path | None = None
    guess_gender: bool = False
    beam: int = 4
    lenpen: float = 1.0
    cpu: bool = False

    @classmethod
    def of(cls, pair: tuple[str, str], given: Mapping[str, Any]) -> "ReadySettings":
        options = {name: value for name, value in given.items() if value is not None}
        for name in ("backbone", "unkpen"):
            if name in options:
                raise InputError(f"--{name} is for an exported model. Leave it out.")
        if "text_model" not in options and pair not in _PAIRS_OF_TEXT_MODEL:
            name = "-".join(pair)
            raise InputError(
                f"there is no folder {name}, and the default translator knows only en-de, en-fr "
                f"and en-ro. Name another, such as --text-model Helsinki-NLP/opus-mt-{name}."
            )
        source, target = pair
        dictionaries = options.pop("dictionary", None) or _DICTIONARIES.get(pair)
        dictionaries = dictionaries or f"{three_letters(source)}-{three_letters(target)}"
        if not isinstance(dictionaries, list | tuple):
            dictionaries = [dictionaries]
        tagger = "en_core_web_md" if source == "en" else f"{source}_core_news_md"
        options = {"text_model": TEXT_MODEL, "tagger": tagger, **options}
        for name in options.keys() & {"text_model", "image_text_model", "tagger", "detector"}:
            options[name] = _name(name, options[name])
        if "glossary" in options:
            options["glossary"] = Path(_name("glossary", options["glossary"]))
        names = tuple(_name("dictionary", each) for each in dictionaries)
        return cls(source, target, dictionary=names, **options)


def _name(option: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise InputError(f"{option} must be a name or a path, but is {value!r:.60}.")
    return os.fsdecode(value)
