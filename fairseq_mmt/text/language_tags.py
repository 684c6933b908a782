"""How each family of pretrained translators is told which languages are meant."""

import re
from collections.abc import Mapping
from typing import Any

from fairseq_mmt.support.errors import SetupError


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
        self._vocabulary, self._name, self._flag = whole_vocabulary(tokenizer), name, flag
        source, target = langs
        self.instruction = ""  # text before each source
        self.source_tag: list[str] = []
        self.target_tag: list[str] = []
        if config["model_type"] == "t5":
            tasks = config.get("task_specific_params") or {}
            own = f"translation_{source}_to_{target}"
            if own not in tasks and any(task.startswith("translation_") for task in tasks):
                raise self._lacks(f"{source} to {target}")
            self.instruction = tasks.get(own, {}).get("prefix", "")
        elif config["model_type"] != "marian":
            self.source_tag, self.target_tag = [self._tag(source)], [self._tag(target)]
        elif any(token.startswith(">>") for token in self._vocabulary):
            self.instruction = self._tag(target) + " "

    def _tag(self, lang: str) -> str:
        """As M2M100, NLLB, mBART or Marian writes a language."""
        import langcodes

        try:
            long = langcodes.Language.get(lang, normalize=False).to_alpha3()
            script = langcodes.Language.get(lang).maximize().script
        except (LookupError, ValueError):
            raise self._lacks(f'the language "{lang}"') from None
        tag = re.compile(rf"__{lang}__|{long}_{script}|{lang}_[A-Z]{{2}}|>>({lang}|{long})<<")
        if not (found := sorted(filter(tag.fullmatch, self._vocabulary))):
            raise self._lacks(f'the language "{lang}"')
        return found[0]

    def _lacks(self, what: str) -> SetupError:
        return SetupError(f"{self._name} lacks {what}. Name another {self._flag}.")


def whole_vocabulary(tokenizer: Any) -> dict[str, int]:
    """M2M100 keeps its languages apart from its other tokens."""
    return {**tokenizer.get_vocab(), **getattr(tokenizer, "lang_token_to_id", {})}
