"""How each family of pretrained translators is told which languages are meant."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from fairseq_mmt.common.errors import InputError, SetupError

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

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
        tokenizer: "PreTrainedTokenizerBase",
        langs: tuple[str, str],
        name: str,
        flag: str,
    ) -> None:
        self._name, self._flag = name, flag
        self._vocabulary, (source, target) = whole_vocabulary(tokenizer), langs
        self.instruction = ""  # text before each source
        self.source_tag: list[str] = []
        self.target_tag: list[str] = []
        if config["model_type"] == "t5":
            tasks = config.get("task_specific_params") or {}
            pair_task = f"translation_{_plain(source)}_to_{_plain(target)}"
            if pair_task not in tasks and any(task.startswith("translation_") for task in tasks):
                raise self._lacks(f"{source} to {target}")
            self.instruction = tasks.get(pair_task, {}).get("prefix", "")
        elif config["model_type"] != "marian":
            tags = [self._needed(_closest(lang, self._vocabulary, _TAG), lang) for lang in langs]
            self.source_tag, self.target_tag = tags[:1], tags[1:]
        else:
            self.instruction = self._marian_tag(tokenizer, langs)

    def _marian_tag(self, tokenizer: "PreTrainedTokenizerBase", langs: tuple[str, str]) -> str:
        """The target's tag, such as ">>pob<< ". A model with one target needs none."""
        vocabulary, (source, target) = self._vocabulary, langs
        sources, targets = _declared(tokenizer, "source_lang"), _declared(tokenizer, "target_lang")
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


def _plain(code: str) -> str:
    from fairseq_mmt.text.languages import plain_language

    try:
        return plain_language(code)
    except InputError:
        return code


def _declared(tokenizer: "PreTrainedTokenizerBase", side: str) -> list[str]:
    """A Marian model's languages on one side. Empty for a family, like "roa" or "ROMANCE"."""
    from babel import localedata

    codes = [_plain(code) for code in re.split("[+,]", getattr(tokenizer, side, "") or "") if code]
    return codes if all(code != "mul" and localedata.exists(code) for code in codes) else []


def _closest(lang: str, vocabulary: Iterable[str], form: re.Pattern) -> str | None:
    """The vocabulary's tag for ``lang``, in the script that it names or else its usual one."""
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


def whole_vocabulary(tokenizer: "PreTrainedTokenizerBase") -> dict[str, int]:
    """Each token's id, with the language tags that M2M100 keeps apart."""
    return {**tokenizer.get_vocab(), **getattr(tokenizer, "lang_token_to_id", {})}
