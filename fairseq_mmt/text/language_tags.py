"""How each family of pretrained translators is told which languages are meant."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from fairseq_mmt.common.errors import InputError, SetupError

# As M2M100, NLLB and mBART write a language, and as Marian does.
_TAG = re.compile(r"__([a-z]{2,3})__|([a-z]{3}_[A-Z][a-z]{3})|([a-z]{2})_[A-Z]{2}")
_MARIAN_TAG = re.compile(r">>(\w+)<<")
_AS_STANDARD = {"pob": "pt-BR"}  # Opus-MT's own codes
_WRITTEN_TWO_WAYS = ("zh", "yue", "sr")


class LanguageTags:
    """``config`` is the model's config.json. ``name`` and ``flag`` are for messages."""

    def __init__(
        self,
        config: Mapping[str, Any],
        tokenizer: Any,
        langs: tuple[str, str],
        name: str,
        flag: str,
    ) -> None:
        self._name, self._flag = name, flag
        vocabulary, (source, target) = whole_vocabulary(tokenizer), langs
        self.instruction = ""  # text before each source
        self.source_tag: list[str] = []
        self.target_tag: list[str] = []
        if config["model_type"] == "t5":
            tasks = config.get("task_specific_params") or {}
            own = f"translation_{_plain(source)}_to_{_plain(target)}"
            if own not in tasks and any(task.startswith("translation_") for task in tasks):
                raise self._lacks(f"{source} to {target}")
            self.instruction = tasks.get(own, {}).get("prefix", "")
        elif config["model_type"] != "marian":
            self.source_tag, self.target_tag = (
                [self._needed(_closest(lang, vocabulary, _TAG), lang)] for lang in langs
            )
        else:
            self.instruction = self._marian_instruction(tokenizer, vocabulary, source, target)

    def _marian_instruction(
        self, tokenizer: Any, vocabulary: Iterable[str], source: str, target: str
    ) -> str:
        """One for a single target needs no tag, though its vocabulary may hold some."""
        sources, targets = (_declared(getattr(tokenizer, f"{s}_lang", None)) for s in _SIDES)
        tag = _closest(target, vocabulary, _MARIAN_TAG)
        is_wrong_target = targets and _plain(target) not in targets and not tag
        if (sources and _plain(source) not in sources) or is_wrong_target:
            raise SetupError(
                f"{self._name} translates {tokenizer.source_lang} to {tokenizer.target_lang}, not "
                f"{source} to {target}. Name another {self._flag}."
            )
        if not tag and len(targets) != 1 and any(map(_MARIAN_TAG.fullmatch, vocabulary)):
            self._needed(tag, target)
        return f"{tag} " if tag else ""

    def _needed(self, tag: str | None, lang: str) -> str:
        if tag is None:
            raise self._lacks(f'the language "{lang}"')
        return tag

    def _lacks(self, what: str) -> SetupError:
        return SetupError(f"{self._name} lacks {what}. Name another {self._flag}.")


_SIDES = ("source", "target")


def _plain(code: str) -> str:
    from fairseq_mmt.text.languages import plain_language

    try:
        return plain_language(code)
    except InputError:
        return code


def _declared(codes: str | None) -> list[str]:
    """A Marian model's own languages. Empty for a family, like "roa" or "ROMANCE"."""
    from babel import localedata

    found = [_plain(each) for each in re.split(r"[+,]", codes or "") if each]
    return found if all(each != "mul" and localedata.exists(each) for each in found) else []


def _closest(lang: str, vocabulary: Iterable[str], form: re.Pattern) -> str | None:
    """Of the same language, in the script that was asked for or else its usual one."""
    import langcodes

    from fairseq_mmt.text.languages import script_of

    codes = {
        match[0]: _AS_STANDARD.get(code, code)
        for match in map(form.fullmatch, sorted(vocabulary))
        if match and _plain(code := match[match.lastindex or 0]) == _plain(lang)
    }
    if not codes:
        return None
    wanted, ranks = langcodes.Language.get(lang), {}
    for tag, code in codes.items():
        offered = langcodes.Language.get(code)
        if wanted.script in (None, script_of(code)):
            ranks[tag] = (
                script_of(code) != script_of(lang),
                offered.territory != wanted.territory,
                offered.territory not in (None, wanted.territory),
                # Opus-MT's >>cmn<< is text in any script, so it may write either.
                _plain(lang) in _WRITTEN_TWO_WAYS and not offered.script,
                offered.language != wanted.language,
            )
    return min(ranks, key=ranks.__getitem__, default=None)


def whole_vocabulary(tokenizer: Any) -> dict[str, int]:
    """M2M100 keeps its languages apart from its other tokens."""
    return {**tokenizer.get_vocab(), **getattr(tokenizer, "lang_token_to_id", {})}
