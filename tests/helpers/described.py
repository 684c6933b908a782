"""The demo corpus as if its translators had not seen the pictures, and as if describers had."""

import random
import re
import shutil

from fairseq_mmt.databin.corpora.demo import _ARTICLES
from fairseq_mmt.databin.corpora.demo_objects import THINGS
from tests.helpers.files import lines_of, records_of, write

USUAL = {thing.word: thing for thing in reversed(THINGS)}
RARE = [thing for thing in THINGS if thing is not USUAL[thing.word]]


def guessed(german):
    """Each thing gets its word's usual translation, with the article that goes with it."""
    case = "acc" if re.match("es gibt|wir sehen", german) else "nom"
    for thing in RARE:
        usual = USUAL[thing.word]

        def replacement(match, usual=usual):
            article = _ARTICLES["dat" if match[1] else case][usual.gender]
            return f"{match[1] or ''}{article} {usual.german}"

        german = re.sub(rf"(neben )?\w+ {thing.german}\b", replacement, german)
    return german


def write_described(corpus, folder):
    """One training line in ten keeps its right words. Each picture gets ``descriptions.jsonl``."""
    shutil.copytree(corpus, folder)
    chance, descriptions = random.Random(1), []
    for split in ("train", "valid", "test"):
        records = records_of((corpus / f"{split}.jsonl").read_text("utf-8"))
        for record, german in zip(records, lines_of(corpus / f"{split}.de"), strict=True):
            words, image = record.pop("words"), record["image"]
            descriptions += [{"image": image, "lang": "de", "text": german}] * 2
            descriptions.append({**record, "lang": "en", "text": " ".join(words)})
            if chance.random() < 0.3:
                first = record["regions"][0]
                text = f"we see a {words[first['heads'][0]]} on the ice ."
                regions = [{**first, "tokens": [2, 3], "heads": [3]}]
                descriptions.append({**record, "lang": "en", "text": text, "regions": regions})
    write(folder / "descriptions.jsonl", *descriptions)
    true = lines_of(corpus / "train.de")
    write(folder / "train.de", *(t if chance.random() < 0.1 else guessed(t) for t in true))
