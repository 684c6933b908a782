"""Which of Opus-MT's models translates a pair of languages."""

import re

from fairseq_mmt.common.errors import InputError, SetupError
from fairseq_mmt.text.languages import language_name

_PREFIX = "Helsinki-NLP/opus-mt-"
_USUAL_NAME = re.compile(_PREFIX + r"([a-z]{2,3})-([a-z]{2,3})")
_WAY_OUT = "Use --text-model facebook/m2m100_418M, which knows 100 languages, or --server."
# Where it has no model of the usual name.
_OTHER_NAMES = {
    "en-pt": "tc-big-en-pt",
    "en-tr": "tc-big-en-tr",
    "en-lt": "tc-big-en-lt",
    "en-lv": "tc-big-en-lv",
    "en-pl": "en-sla",
    "he-en": "tc-big-he-en",
    "el-en": "grk-en",
    "lt-en": "bat-en",
    "pt-en": "ROMANCE-en",
    "ro-en": "ROMANCE-en",
}
# The languages with a two-letter code that have one of the usual name, from and into English.
_BOTH_WAYS = (
    "af ar az bg bi ca cs cy da de ee eo es et eu fi fj fr ga gl gv ha hi ho ht hu hy id ig is it "
    "kg kj lg ln lu mg mh mk ml mr mt ng nl ny om rn ru rw sg sk sm sn sq ss st sv ti tl tn to ts "
    "uk ur vi xh zh"
)
_FROM_ENGLISH = f"{_BOTH_WAYS} el he ro sw tw ty".split()
_INTO_ENGLISH = f"{_BOTH_WAYS} bn ja ka kl ko lv pa pl th tr ve wa yo".split()


def model_name(source: str, target: str) -> str:
    """The hub's name for a pair of plain codes. ``check_exists`` says if there is such a model."""
    pair = f"{source}-{target}"
    return _PREFIX + _OTHER_NAMES.get(pair, pair)


def check_exists(name: str) -> None:
    """Refuses the name of a model that Opus-MT is known to lack. Of others only the hub can say."""
    match = _USUAL_NAME.fullmatch(name)
    if not match or len(match[1] + match[2]) > 4:  # three letters may name a family
        return
    source, target = match.groups()
    if (source == "en" and target not in _FROM_ENGLISH) or (
        target == "en" and source not in _INTO_ENGLISH
    ):
        raise _no_model(source, target)


def with_way_out(name: str, error: SetupError) -> InputError:
    """The error to show when the model ``name`` could not be loaded."""
    if not (match := _USUAL_NAME.fullmatch(name)):
        return error
    if "not a valid model identifier" in str(error):  # transformers, when the hub has none
        return _no_model(*match.groups())
    return SetupError(f"{error} Opus-MT may lack this pair. {_WAY_OUT}")


def _no_model(source: str, target: str) -> InputError:
    return InputError(
        f"there is no default model from {language_name(source)} into {language_name(target)}. "
        f"{_WAY_OUT}"
    )
