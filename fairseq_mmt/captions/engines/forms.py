"""Other ways of putting one sentence to a small translator, for when it fails on the first."""

from typing import NamedTuple

import regex

_FRAGMENT_WORDS = 3
_STOP = regex.compile(r"""[.!?…:。！？]["”’')]*$""")


class Form(NamedTuple):
    """A frame before a fragment keeps the translator from making up a sentence of its own."""

    frame: str = ""  # which ends in a colon, and is cut off again there
    stops: bool = False
    opening: str = ""  # the frame's translation, where the translator is not to choose it

    def of(self, text: str, opens_with_name: bool) -> str:
        if self.frame and not opens_with_name and not text[1:2].isupper():
            text = text[0].lower() + text[1:]
        return self.frame + text + "." * (self.stops and not _STOP.search(text))

    def without_frame(self, translation: str) -> str:
        """The translation less that of the frame. Empty if the frame's end cannot be found."""
        if not self.frame:
            return translation
        frame, text = [*regex.split("[:：]", translation, maxsplit=1), ""][:2]
        longest = len((self.opening or self.frame).split()) + 1
        text = text.strip() if len(frame.split()) <= longest else ""
        return text[:1].upper() + text[1:]


_PLAIN, _STOPPED = Form(), Form(stops=True)
_SHORT, _LONG = Form("Picture: ", True), Form("The picture shows: ", True)
# A translator goes on as it began. Merely denied its Sie, it writes "Haben dies gesehen?".
# There is none for tu, since T5 then writes "Ai-tu vu" and "ton commande".
_ADDRESSING = {
    ("de", "informal"): (
        Form("Come here, you know what: ", True, "Komm her, weißt du was:"),
        Form("I tell you, my child: ", True, "Ich sage dir, mein Kind:"),
    ),
    ("de", "formal"): (Form("Sir, please note: ", True, "Mein Herr, bitte beachten Sie:"),),
    ("fr", "formal"): (Form("Sir, please note: ", True, "Monsieur, veuillez noter :"),),
}


def addressing_forms(target_lang: str, formality: str | None) -> tuple[Form, ...]:
    """The forms to try for an English sentence whose translation has du for Sie, or the like."""
    return _ADDRESSING.get((target_lang, formality or ""), ())


def forms_of(text: str, lang: str) -> tuple[Form, ...]:
    """The form for each attempt at a sentence."""
    if lang != "en":
        return _PLAIN, _STOPPED, _PLAIN
    if len(text.split()) <= _FRAGMENT_WORDS and not regex.search(
        r"[!?]|^(?:I|We|You|He|She|It|They)\b", text
    ):
        return _SHORT, _PLAIN, _LONG
    return _PLAIN, _SHORT, _LONG if _STOP.search(text) else _STOPPED
