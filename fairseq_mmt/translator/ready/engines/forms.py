"""Other ways of putting one sentence to a small translator, for when it fails on the first."""

from typing import NamedTuple

import regex

_FRAGMENT_WORDS = 3
_STOP = regex.compile(r"""[.!?…:。！？]["”’')]*$""")


class Form(NamedTuple):
    """A frame before a fragment keeps the translator from making up a sentence of its own."""

    frame: str = ""  # which ends in a colon, and is cut off again there
    stops: bool = False

    def of(self, text: str, opens_with_name: bool) -> str:
        if self.frame and not opens_with_name and not text[1:2].isupper():
            text = text[0].lower() + text[1:]
        return self.frame + text + "." * (self.stops and not _STOP.search(text))

    def without_frame(self, translation: str) -> str:
        """Empty if the frame's end is not to be found."""
        if not self.frame:
            return translation
        frame, text = [*regex.split("[:：]", translation, maxsplit=1), ""][:2]
        text = text.strip() if len(frame.split()) <= len(self.frame.split()) + 1 else ""
        return text[:1].upper() + text[1:]


_PLAIN, _STOPPED = Form(), Form(stops=True)
_SHORT, _LONG = Form("Picture: ", True), Form("The picture shows: ", True)


def forms_of(text: str, lang: str) -> tuple[Form, ...]:
    """In the order in which they are tried."""
    if lang != "en":
        return _PLAIN, _STOPPED, _PLAIN
    if len(text.split()) <= _FRAGMENT_WORDS and not regex.search(
        r"[!?]|^(?:I|We|You|He|She|It|They)\b", text
    ):
        return _SHORT, _PLAIN, _LONG
    return _PLAIN, _SHORT, _STOPPED
