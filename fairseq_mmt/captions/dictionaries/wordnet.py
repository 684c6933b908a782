"""The senses of English nouns in WordNet 3 (Miller 1995): the system's, or else downloaded."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.archives import fetch_archive, fetching
from fairseq_mmt.common.downloads import cache_folder, made_once
from fairseq_mmt.common.errors import SetupError

URL = "https://wordnetcode.princeton.edu/3.0/WordNet-3.0.tar.gz"
URL_VARIABLE = "MMT_WORDNET_URL"
SHA256 = "640db279c949a88f61f851dd54ebbb22d003f8b90b85267042ef85a3781d3a52"
_SYSTEM_FOLDERS = ("/usr/share/wordnet", "/usr/local/WordNet-3.0/dict")
_FILES = _INDEX, _DATA, _COUNTS = "index.noun", "data.noun", "cntlist.rev"
_COUNT = re.compile(r"(?m)^(\S+)%1:\S+ (\d+) (\d+)")  # a noun, its sense's rank, and its uses
# The lexicographers' files of animals, artifacts, the body, food, places, natural objects,
# people, plants and substances.
_THINGS = (5, 6, 8, 13, 15, 17, 18, 20, 27)
_FIELDS = {5: ("animal", "bird"), 8: ("part of the body",), 13: ("food",), 20: ("plant",)}
_UNSEEN_USES = 5


class Synset(NamedTuple):
    words: tuple[str, ...]
    definition: str
    kinds: tuple[str, ...]  # the words of the sense that it is a kind of
    is_thing: bool
    fields: tuple[str, ...]  # as a dictionary's hint names them
    uses: int  # how often the noun had this sense in WordNet's tagged texts

    @property
    def description(self) -> str:
        return f"{', '.join(self.words[:3])}: {self.definition}"

    @property
    def weight(self) -> float:
        """The sense's odds against an unused one. Damped, since WordNet's tagged texts are few."""
        return 1 + self.uses / _UNSEEN_USES


class WordNet:
    def __init__(self, folder: str | None = None) -> None:
        self._folder = Path(folder or installed_wordnet() or made_once(_cached(), _fetch))
        try:
            lines = (self._folder / _INDEX).read_text("ascii").splitlines()
            self._data = (self._folder / _DATA).read_bytes()
            counts = _COUNT.findall((self._folder / _COUNTS).read_text("ascii"))
        except (OSError, ValueError) as error:
            raise SetupError(
                f"cannot read WordNet in {self._folder} ({error}). Give --wordnet a folder with "
                f"{', '.join(_FILES)}."
            ) from None
        self._index = {word: rest for word, _, rest in (line.partition(" ") for line in lines)}
        self._uses = {(word, int(rank)): int(count) for word, rank, count in counts}
        self.synsets = lru_cache(2**12)(self._synsets)

    def _synsets(self, noun: str) -> list[Synset]:
        """The noun's senses, commonest first and without names. The noun leads each one's words."""
        key = noun.replace(" ", "_")
        fields = self._index.get(key, "n 0").split()
        try:
            offsets = fields[len(fields) - int(fields[1]) :]
            senses = [self._read(e, self._uses.get((key, n), 0)) for n, e in enumerate(offsets, 1)]
        except (LookupError, ValueError):
            raise SetupError(f"WordNet in {self._folder} is damaged. Get it again.") from None
        return [
            sense._replace(words=tuple(dict.fromkeys([noun, *sense.words])))
            for sense in senses
            if noun in sense.words
        ]

    def _line(self, offset: str) -> tuple[list[str], tuple[str, ...], str]:
        start = int(offset)
        head, gloss = self._data[start : self._data.index(b"\n", start)].decode().split("|", 1)
        fields = head.split()
        if fields[0] != offset:
            raise ValueError(offset)
        words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
        return fields, tuple(word.replace("_", " ") for word in words), gloss

    def _read(self, offset: str, uses: int) -> Synset:
        fields, words, gloss = self._line(offset)
        kinds = self._line(fields[fields.index("@") + 1])[1] if "@" in fields else ()
        definition = gloss.partition('"')[0].strip(" ;:")  # its examples are quoted
        file = int(fields[1])
        return Synset(words, definition, kinds, file in _THINGS, _FIELDS.get(file, ()), uses)


def installed_wordnet() -> Path | None:
    """The system's folder, or the cache's if it was fetched before."""
    for place in map(Path, _SYSTEM_FOLDERS):
        if (place / _DATA).is_file():
            return place
    return _cached() if os.path.isdir(_cached()) else None


def _cached() -> Path:
    return cache_folder() / "dictionaries" / "wordnet-3.0"


def _fetch(folder: Path) -> None:
    url = os.environ.get(URL_VARIABLE) or URL
    fix = "On Debian or Ubuntu, run: sudo apt install wordnet-base. Elsewhere, download it and "
    fix += "give its dict folder to --wordnet."
    places = {name: folder / name for name in _FILES}
    with fetching("WordNet", url, fix):
        fetch_archive("WordNet", url, lambda member: places.get(member.name), f"sha256:{SHA256}")
