"""A synthetic corpus in which some English words can be translated only by looking."""

import random
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import write_lines, write_text
from fairseq_mmt.common.replacement import replacing
from fairseq_mmt.common.sentence import Box, Region, Sentence
from fairseq_mmt.common.sentence_json import to_json
from fairseq_mmt.databin.corpora.demo_objects import THINGS, Colour, Thing

SIZE = (160, 120)
_NOTICE = (
    "This corpus is synthetic. `fairseq-mmt demo` drew its pictures and wrote its sentences.\n"
)
_WORDS = tuple(dict.fromkeys(thing.word for thing in THINGS))
_SENSES = {word: [thing for thing in THINGS if thing.word == word] for word in _WORDS}
_AMBIGUOUS = tuple(word for word in _WORDS if len(_SENSES[word]) > 1)
_ARTICLES = {
    "nom": {"m": "ein", "f": "eine", "n": "ein"},
    "acc": {"m": "einen", "f": "eine", "n": "ein"},
    "dat": {"m": "einem", "f": "einer", "n": "einem"},
}
# A digit stands for a thing with its article. In German it names the case too.
_PATTERNS = {
    1: (
        ("0 PLACE .", "0nom PLACE ."),
        ("there is 0 PLACE .", "es gibt 0acc PLACE ."),
        ("we see 0 PLACE .", "wir sehen 0acc PLACE ."),
    ),
    2: (
        ("0 and 1 PLACE .", "0nom und 1nom PLACE ."),
        ("0 is next to 1 .", "0nom ist neben 1dat ."),
        ("we see 0 and 1 PLACE .", "wir sehen 0acc und 1acc PLACE ."),
        ("there is 0 next to 1 .", "es gibt 0acc neben 1dat ."),
    ),
}
_PLACES = (
    ("on the grass", "auf dem gras", (160, 224, 160)),
    ("on the sand", "auf dem sand", (228, 220, 168)),
    ("on the ice", "auf dem eis", (168, 224, 232)),
)


class _Example(NamedTuple):
    sentence: Sentence
    german: str
    things: list[Thing]


def write_demo(folder: Path, seed: int, sizes: dict[str, int]) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty. Choose another folder.")
    with replacing(folder.resolve()) as target:
        (target / "images").mkdir(parents=True)
        write_text(target / "README.txt", _NOTICE)
        for split, size in sizes.items():
            _write_split(target, split, size, random.Random(f"{seed} {split}"))
        _write_pairs(target, sizes["test"] // 6 + 1, random.Random(f"{seed} pairs"))


def _write_split(folder: Path, split: str, size: int, chance: random.Random) -> None:
    sentences, references, ambiguous = [], [], []
    for line in range(size):
        example = _example(folder / "images" / f"{split}-{line + 1}.png", _things(chance), chance)
        sentences.append(example.sentence)
        references.append(example.german)
        ambiguous += [f"{t.word} {t.german} {line}" for t in example.things if t.word in _AMBIGUOUS]
    write_lines(folder / f"{split}.en", (" ".join(sentence.words) for sentence in sentences))
    write_lines(folder / f"{split}.de", references)
    write_lines(folder / f"{split}.jsonl", map(to_json, sentences))
    write_lines(folder / f"{split}.lta", ambiguous)


def _write_pairs(folder: Path, count: int, chance: random.Random) -> None:
    """Contrastive pairs: one sentence twice, with a picture of each sense."""
    pairs = []
    for number in range(count):
        seed, pair = chance.random(), []
        for sense, thing in enumerate(_SENSES[chance.choice(_AMBIGUOUS)]):
            path = folder / "images" / f"pair-{number + 1}-{sense + 1}.png"
            pair.append(_example(path, [thing], random.Random(seed)))
        pairs += [pair, pair[::-1]]
    for name, lines in {
        "src.en": [" ".join(right.sentence.words) for right, _ in pairs],
        "src.jsonl": [to_json(right.sentence) for right, _ in pairs],
        "img.order": [str(right.sentence.image) for right, _ in pairs],
        "correct.de": [right.german for right, _ in pairs],
        "incorrect.de": [wrong.german for _, wrong in pairs],
    }.items():
        write_lines(folder / "commute" / name, lines)


def _things(chance: random.Random) -> list[Thing]:
    words = [chance.choice(_AMBIGUOUS)]
    if chance.random() < 0.7:
        words.append(chance.choice([word for word in _WORDS if word != words[0]]))
        chance.shuffle(words)
    return [chance.choice(_SENSES[word]) for word in words]


def _example(path: Path, things: list[Thing], chance: random.Random) -> _Example:
    """Writes a sentence pair about ``things``, and saves its picture at ``path``."""
    english, german = chance.choice(_PATTERNS[len(things)])
    place, german_place, ground = chance.choice(_PLACES)

    picture = Image.new("RGB", SIZE, _varied(ground, chance))
    # The order of mention says nothing about the side of the picture.
    halves = chance.sample([0, SIZE[0] // 2], len(things))
    source: list[str] = []
    regions = []
    for token in english.replace("PLACE", place).split():
        if not token.isdigit():
            source.append(token)
            continue
        thing = things[int(token)]
        box = _draw(picture, thing, halves[int(token)], chance)
        regions.append(Region(box, thing.label, (len(source), len(source) + 1), (len(source) + 1,)))
        source += ["a", thing.word]
    for number, thing in enumerate(things):
        for case, articles in _ARTICLES.items():
            german = german.replace(f"{number}{case}", f"{articles[thing.gender]} {thing.german}")
    picture.save(path, compress_level=1)
    sentence = Sentence(tuple(source), path.name, SIZE, tuple(regions))
    return _Example(sentence, german.replace("PLACE", german_place), things)


def _draw(picture: Image.Image, thing: Thing, left: int, chance: random.Random) -> Box:
    width, height = chance.randint(48, 72), chance.randint(48, 80)
    x = left + chance.randint(2, SIZE[0] // 2 - width - 2)
    y = chance.randint(2, SIZE[1] - height - 2)
    pen = ImageDraw.Draw(picture)
    for shape in thing.shapes:
        pairs = zip(shape.points[::2], shape.points[1::2], strict=True)
        points = [(x + across * width / 100, y + down * height / 100) for across, down in pairs]
        getattr(pen, shape.kind)(points, fill=_varied(shape.colour, chance))
    return Box(x, y, x + width, y + height)


def _varied(colour: Colour, chance: random.Random) -> Colour:
    red, green, blue = (channel + chance.randint(-18, 18) for channel in colour)
    return red, green, blue
