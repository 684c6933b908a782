"""What users tell a translator besides the caption: a person's gender, and du or Sie."""

from typing import NamedTuple

from fairseq_mmt.common.errors import InputError

_SPELLINGS = {
    "gender": {"female": "f w feminine woman", "male": "m masculine man"},
    "formality": {"formal": "polite sie vous usted", "informal": "familiar du tu tú"},
}


class Wishes(NamedTuple):
    gender: str | None = None  # "female" or "male"
    formality: str | None = None  # "formal" or "informal"

    def but(self, **wishes: object) -> "Wishes":
        """A copy with these wishes, in any usual spelling. None or a blank changes nothing."""
        stated = {name: _understood(name, value) for name, value in wishes.items()}
        return self._replace(**{name: value for name, value in stated.items() if value})


def _understood(name: str, value: object) -> str | None:
    word = value.strip().lower() if isinstance(value, str) else value
    if word is None or (isinstance(word, str) and not word):
        return None
    for meaning, others in _SPELLINGS[name].items():
        if isinstance(word, str) and word in (meaning, *others.split()):
            return meaning
    raise InputError(f"{name} must be {' or '.join(_SPELLINGS[name])}, but is {value!r:.40}.")
