"""Writes out English abbreviations, inch marks and times, which small translators stumble over."""

from collections import Counter

import regex

from fairseq_mmt.captions.traced import Traced
from fairseq_mmt.text.word_lists import word_table

TITLES = word_table(
    "Gov=Governor, Sen=Senator, Sens=Senators, Rep=Representative, Reps=Representatives,"
    "Pres=President, Sec=Secretary, Atty=Attorney, Amb=Ambassador, Prof=Professor, Rev=Reverend,"
    "Gen=General, Col=Colonel, Maj=Major, Capt=Captain, Lt=Lieutenant, Sgt=Sergeant, Cpl=Corporal,"
    "Pvt=Private, Pfc=Private, Spc=Specialist, Adm=Admiral, Cmdr=Commander, Brig=Brigadier,"
    "Det=Detective, Insp=Inspector, Supt=Superintendent, Asst=Assistant, Mt=Mount, Ft=Fort"
)
MONTHS = word_table(
    "Jan=January, Feb=February, Mar=March, Apr=April, Jun=June, Jul=July, Aug=August,"
    "Sep=September, Sept=September, Oct=October, Nov=November, Dec=December"
)
DAYS = word_table(
    "Mon=Monday, Tue=Tuesday, Tues=Tuesday, Wed=Wednesday, Thu=Thursday, Thur=Thursday,"
    "Thurs=Thursday, Fri=Friday, Sat=Saturday, Sun=Sunday"
)
# Only those with one meaning: "est." and "asst." have two.
_WORDS = word_table(
    "approx.=approximately, incl.=including, excl.=excluding, w/o=without, w/=with, vs.=versus,"
    "b/w=black and white, b&w=black and white, dept.=department, govt.=government, avg.=average"
)
_OF_POSTS = word_table(
    "gonna=going to, gotta=have to, wanna=want to, kinda=kind of, ya=you, pls=please, tho=though,"
    "btw=by the way, imo=in my opinion, tbh=to be honest, tbf=to be fair, idk=I don't know,"
    "ppl=people, thx=thanks, ty=thank you, brb=be right back, bc=because, rn=right now"
)
# After a number. "in" is a word too, so it needs its full stop.
_UNITS = word_table(
    "fl oz=fluid ounce, sq ft=square foot, oz=ounce, lb=pound, ft=foot, yd=yard, mi=mile,"
    "gal=gallon, qt=quart, tsp=teaspoon, tbsp=tablespoon, hr=hour, yr=year, mph=mph"
)
_NUMBER = r"(?<=[\d½¼¾])"
_UNIT = regex.compile(
    rf"(?i){_NUMBER}[ -]?({'|'.join(_UNITS).replace(' ', '[.]? ?')})s?\b\.?"
    rf"|{_NUMBER}[ -]?(in)(?:\.(?= ?(?-i:[\p{{Ll}},;)]|$))|(?= ?[x×] ?\d))|{_NUMBER}(in)\b"
)
_CLOCK = r"(?<![\d:.,$])(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))?"
_TIME = regex.compile(
    rf"(?i)(?:{_CLOCK}( ?[-–] ?| to | and | until ))?{_CLOCK} ?([ap])(?:\.m\b\.?|m\b)"
)
_DATE_FOLLOWS = rf"(?=,? (?:\d|{'|'.join(MONTHS)}|May))"


def written_out(text: Traced) -> Traced:
    def among(table: dict[str, str], before: str, after: str) -> Traced:
        return text.sub(
            rf"{before}\b((?=\p{{Lu}})(?i:{'|'.join(table)})){after}",
            lambda match: _ended(table[match[1].title()], match),
        )

    text = text.sub(
        rf"(?<![\w.])((?i:{'|'.join(TITLES)}))\.(?= \p{{Lu}}[\pL.])",
        lambda match: match[0] if match[1].islower() else _like(TITLES[match[1].title()], match),
    )
    text = among(DAYS, "", rf"(?:\.{_DATE_FOLLOWS}|(?=,{_DATE_FOLLOWS}))")
    text = among(MONTHS, "", r"\.?(?= \d)")
    # The date of a dateline stands alone, and only with its day first is it translated as one.
    text = text.sub(
        r"(?<= [-–] )(\p{Lu}{3,9}) 0?(\d\d?)(?=: )", lambda date: f"{date[2]} {date[1]}"
    )
    text = among(MONTHS, r"(?<=(?:\d|\dth|\bin|\bof|\bsince|\buntil) )", r"\.")
    text = text.sub(
        rf"(?i)(?<![\w/.])(?:{'|'.join(map(regex.escape, _WORDS))})(?=[ ,])",
        lambda match: _like(_WORDS[match[0].lower()], match),
    )
    text = text.sub(rf"(?<![\w.'’-])(?:{'|'.join(_OF_POSTS)})(?![\w-])", lambda m: _OF_POSTS[m[0]])
    text = text.sub(r"(?<=\d)['′’] ?(?=\d{1,2}(?:[\"″”]|''))", lambda _: " feet ")
    text = _with_inches(text)
    text = text.sub(r"(?<=\d)(?:′|(?<!['‘].{0,60})['’](?= ))", lambda match: _unit("foot", match))
    return text.sub(_UNIT, _abbreviated_unit)


def on_24_hours(text: Traced) -> Traced:
    def convert(match: regex.Match) -> str:
        first, first_minutes, joint, hour, minutes, half = match.groups()
        end = int(hour) % 12 + 12 * (half in "pP")
        time = f"{end}:{minutes or '00'}"
        if first:
            start = int(first) % 12 + 12 * (half in "pP")
            start = (start - 12) % 24 if start > end else start  # "9-5 pm"
            time = f"{start}:{first_minutes or '00'}{joint}{time}"
        return _ended(time, match)

    return text.sub(_TIME, convert)


def _like(word: str, match: regex.Match) -> str:
    """The word in the letter case of the abbreviation that it replaces."""
    if match.string.isupper():
        return word.upper()
    return word[0].upper() + word[1:] if match[0][0].isupper() else word


def _ended(new: str, match: regex.Match) -> str:
    """``new``, with a full stop if the abbreviation's also ended the sentence."""
    rest = match.string[match.end() :]
    following = regex.match(r"\s+(\p{Lu}\p{Ll}*)\b", rest)
    is_date = following and following[1] in (*DAYS.values(), *MONTHS.values(), *MONTHS)
    is_title = regex.match(r"\s+\p{Lu}\p{Ll}*(?:\s+\p{Lu}|\W*$)", rest) and not regex.search(
        r"\b\p{Ll}{4}", match.string
    )
    ends = not rest.strip() or (following and not is_date and not is_title)
    new = new.upper() if match.string.isupper() else new
    return new + "." * bool(match[0].endswith(".") and ends)


def _with_inches(text: Traced) -> Traced:
    """A quotation mark after a number means inches, unless a quotation is open."""
    marks = Counter[str]()

    def written(match: regex.Match) -> str:
        is_quoted = marks['"'] % 2 or marks["“"] > marks["”"]
        follows_digit = match.string[match.start() - 1 : match.start()].isdecimal()
        marks[match[0]] += not (match[0] == '"' and follows_digit)
        is_unit = match["unit"] and (match[0] == "″" or not is_quoted)
        return _unit("inch", match) if is_unit else match[0]

    return text.sub(rf"{_NUMBER}(?P<unit>[\"″”]|'')|[\"“”]", written)


def _abbreviated_unit(match: regex.Match) -> str:
    short = regex.sub(r"[. ]", "", match[1] or "in").lower()
    name = next((long for key, long in _UNITS.items() if key.replace(" ", "") == short), "inch")
    return _ended(" mph" if name == "mph" else _unit(name, match), match)


def _unit(name: str, match: regex.Match) -> str:
    """The unit's name to follow a number: "a 12-inch pan", but "it is 12 inches wide"."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    number = regex.match(r"(?r)[\d½¼¾][\d.,/½¼¾]*", before)
    opens = regex.match(r"(?ir)^|\b(?:an?|the|this|our|with) ", before, endpos=number.start())
    if opens and regex.match(r"(?i) (?!(?:of|x|by|wide|long|tall|high|deep)\b)\pL", after):
        return f"-{name}"
    plural = name.replace("foot", "feet") if "foot" in name else name + "e" * (name == "inch") + "s"
    return f" {name if number[0] == '1' else plural}"
