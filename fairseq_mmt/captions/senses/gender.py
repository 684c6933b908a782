"""What an English caption itself says of a person's gender. Nothing may override that."""

import regex

from fairseq_mmt.captions.values import Noun

_PRONOUNS = {"female": "she|her|hers|herself", "male": "he|him|his|himself"}
_WORDS = {
    "female": "female|feminine|\\w*wom[ae]n|\\w*girls?|\\w*lad(?:y|ies)|\\w*mothers?|\\w*daughters?"
    "|\\w*sisters?|\\w*wi(?:fe|ves)|mo?u?m(?:m?y|s)?|mam+as?|grandmas?|grann(?:y|ies)|nanas?"
    "|aunt(?:ie)?s?|nieces?|brides?|bridesmaids?|girlfriends?|fiancées?|widows?|queens?|nuns?"
    "|(?:act|wait|prin|host|steward|god|duch|count|baron|emp|heir|mist|seamst)\\w{0,2}ess(?:es)?"
    "|heroines?|ballerinas?|maids?|gals?|lass(?:es)?|mrs|ms|miss|madam|dame|pregnant",
    "male": "male|masculine|(?!\\w*wom[ae]n|humans?|germans?|romans?|\\w*[ao]men\\b"
    "|specimen)\\w*m[ae]n|\\w*boys?|\\w*fathers?|(?:grand|step|god)?sons?|\\w*brothers?|husbands?|hubby|dad(?:dy|s)?"
    "|papas?|grandpas?|grand?dads?|uncles?|nephews?|grooms?|bridegrooms?|boyfriends?|fiancés?"
    "|widowers?|kings?|princes?|dukes?|emperors?|monks?|guys?|dudes?|lads?|blokes?|mr|sir|lord"
    "|bearded",
}


def _says(gender: str, text: str, words: bool = True) -> bool:
    choices = _PRONOUNS[gender] + f"|{_WORDS[gender]}" * words
    return bool(regex.search(rf"(?i)\b(?:{choices})\b", text))


def may_guess(caption: str, noun: Noun) -> bool:
    """Whether the picture may decide a gender: only if no word or name in the caption tells."""
    has_name = regex.search(r"[\p{Ll},] \p{Lu}\p{Ll}", caption) or noun.is_named
    return not has_name and not any(_says(gender, caption) for gender in _WORDS)


def contradicts(caption: str, noun: Noun, gender: str) -> bool:
    """Whether the caption gives this very person the other gender."""
    other = "male" if gender == "female" else "female"
    description = " ".join([noun.phrase, *noun.equals])
    by_pronoun = _says(other, caption, words=False) and not _says(gender, description)
    return _says(other, description) or (by_pronoun and not _says(gender, caption, words=False))
