"""Words a message for the page, whose reader has buttons and no command line."""

import re
from functools import lru_cache

from fairseq_mmt.common.errors import warn

_REPLACE = "“Put each translation in its caption's place”"
_FLAG = re.compile(r'"[^"]*"|(?<![^\s(])(--[a-z][a-z-]+)')  # a user's own words are in quotes
_SENTENCE_BREAK = re.compile(r"(?<=\.) (?=[A-Z-])")
_CHOSEN_UNDER_FILES = {
    "--text-column": "the captions' columns",
    "--image-column": "the pictures' column",
    "--images": "the pictures' folder",
    "--sheet": "a sheet",
}


@lru_cache(maxsize=1024)
def for_the_page(message: str, has_files_dialog: bool = True) -> str:
    """The message without its flags. If no button stands for one, the terminal gets it whole."""
    message = message.replace("Leave out --replace", f"Untick {_REPLACE}")
    message = message.replace("which --replace would", "which a translation in its place would")
    if not (flags := _flags_in(message)):
        return message
    cause, *fixes = _SENTENCE_BREAK.split(message)
    sentences = [_FLAG.sub(lambda match: "an option" if match[1] else match[0], cause)]
    for fix in fixes:
        without_alternative = fix.rpartition(", or ")[0]
        if not _flags_in(fix):
            sentences.append(fix)
        elif without_alternative and not _flags_in(without_alternative):
            sentences.append(f"{without_alternative}.")
    choices = [_CHOSEN_UNDER_FILES.get(flag, "") for flag in flags]
    if has_files_dialog and all(choices):
        return " ".join([*sentences, f"Choose {' or '.join(choices)} under Files."])
    warn(message)
    return " ".join([*sentences, "The server's terminal says more."])


def _flags_in(text: str) -> list[str]:
    return [*dict.fromkeys(filter(None, _FLAG.findall(text)))]
