"""Patterns for what is never translated: addresses, placeholders, codes, emoji and credits."""

import regex

ATOM = "\ufffc"  # in place of something that goes round the engine
BREAK = "\x1e"  # between two blocks of text
URL = r"""(?:\b[a-z]{3,6}://|\bwww\.)(?:[^\s<>"()]|\([^\s<>"()]*\))+(?<![.,;:!?'’”*_\]])"""
_PLACEHOLDERS = (
    r"[%#]?\{(?:[^{}\s]*|\w+, *[^{}\n]*)\}",  # also with a format: {price, number, ::currency/EUR}
    r"(?<!\d)%(?:\(\w+\)|\d+\$)?[-+#0]?\d*(?:\.\d+)?(?:l{0,2}[sdif](?!\p{Ll})|@)|%\w+%|(?<!\w)%\d\b",
    r"\[\d*+\.\d++(?:, ?\d*+\.\d++){3}\]",  # a box, as data sets write it into their text
    r"\d(?:[.,]?\d){30,}+",  # no translator copies so long a number
    r"\$[A-Za-z_]\w*|\[\[[^\[\]\n]+\]\]|\[[A-Z][A-Z_ \d]+\]|(?<!\S):[a-z_]+:",
)
_NAMES = (
    r"(?<![\w.+-])[\w.+-]{1,64}@\w[\w.-]*\.\w+",
    r"(?<![\w&])(?:#(?=\w*\pL)\w+|@\w(?:[\w.]*\w)?(?:@\w[\w.-]*\w)?)",
    r"(?<![\w&])[#@](?:<\pL[^<>]*>(?:[\w.@]|(?P<part><\pL[^<>]*>[\w.@]*</\w+>))++</\w+>)++",
    # A file or a site. "end.Next" and "a.m" are neither.
    r"(?<![\w./\\-])(?:[\w/\\-][\w./\\-]{0,200}\w|\w(?=\.\w{3}))\."
    r"(?:[a-z][a-z\d]{1,3}|[A-Z][A-Z\d]{2,3})\b"
    r"(?:/[\w./?=%-]*[\w/])?",
    r"(?<!\w)[\pL\d]+(?:_[\pL\d]+)+",
    r"(?<![\w-])(?=[A-Z\d-]{5})(?=[A-Z\d-]*\d)(?!\d+-?[A-Z]+\b)(?=[\d-]*[A-Z])"
    r"[A-Z\d]+(?:-[A-Z\d]+)*(?![\w-])",
)
KEPT = "|".join((*_PLACEHOLDERS, *_NAMES, r"[\ufffc\p{Co}]+"))

EMOJI = (
    r"(?:[\d#*]\ufe0f?\u20e3|(?![©®™])[\p{Extended_Pictographic}\p{Regional_Indicator}"
    r"\p{Emoji_Modifier}\ufe0f\u200d\U000e0020-\U000e007f])+"
)

_AGENCY = (
    r"(?:AP|AFP|EPA|EFE|UPI|PA|dpa|NASA|(?i:Reuters|Getty|Shutterstock|Alamy|Unsplash|Pexels"
    r"|Pixabay|Flickr|iStock|Wikimedia|Adobe Stock|Associated Press|Bloomberg|Xinhua|Anadolu))\b"
)
_LABEL = (
    r"(?i:(?:file |staff )?(?:photo(?:graph(?:y|er)?)?|foto|image|picture|pic|illustration|video"
    r"|art(?:work)?)s?(?: credits?| source)?|credits?|source)"
)
# Capitalised words and handles, with the few small words that join them.
_PERSON = r"(?:[\p{Lu}\d\ufffc][^\s/|,()]{0,60})"
_JOINT = r"(?:\s*[/|,&-]\s*|\s+(?:(?:for|via|on|of|the|and|de|van|von|by)\s+){0,2})"
_PEOPLE = rf"(?:the )?{_PERSON}(?:{_JOINT}{_PERSON}){{0,12}}+"
_CREDIT = (
    rf"(?:{_LABEL} (?i:by|via|courtesy(?: of)?):?(?! (?i:the|a) | \pL+\W*$)"
    rf"|(?:{_LABEL} )?(?i:courtesy(?: of|:)|credits?:)|(?i:copyright)(?= [©\d])"
    rf"|[📷📸]\ufe0f?(?::| by)|©)\s*{_PEOPLE}(?i:\.? all rights reserved)?"
    # A label alone proves nothing: "Image: Two Dogs Playing".
    rf"|{_LABEL}:\s*(?=[^.]*?(?:{_AGENCY}|[/\ufffc])){_PEOPLE}"
    rf"|(?=(?:the )?[\p{{Lu}}\d\ufffc])(?=[^.]*?{_AGENCY})"
    rf"(?=[^.]*?(?:/| via )|{_AGENCY}(?: Photo| Images)?\)){_PEOPLE}"
)
# At the end of a block: in brackets, or as a sentence of its own.
_CLOSING_CREDIT = regex.compile(
    rf"(?:[(\[](?:{_CREDIT})\.?[)\]]|(?:(?<=^\s*|[.!?\"”)]\s+|\s[-–—]\s)|(?=[©📷📸]))(?:{_CREDIT}))"
    r"\.?(?=[\s\ufffc]*+$)"
)
_LONGEST_CREDIT = 250


def credit_start(block: str) -> int:
    """Where the photo credit at a block's end starts, or the block's length if it has none."""
    end = regex.match(r"(?r)[\s\ufffc]*", block).start()
    credit = _CLOSING_CREDIT.search(block, pos=max(end - _LONGEST_CREDIT, 0))
    return credit.start() if credit else len(block)
