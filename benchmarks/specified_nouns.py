"""Does fine-tuning on sources with some nouns in German teach a translator to inflect a given word?

A noun is replaced by a term of the dictionary that its reference has, in any case. Two models are
fine-tuned alike, on the plain sources and on those with half of such nouns replaced. In val, all
are replaced. Run again, it goes on where it stopped.
"""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import sacrebleu

from benchmarks.ready.data import multi30k_file
from benchmarks.speed.processes import mmt
from fairseq_mmt.support.files import read_lines, write_lines
from fairseq_mmt.support.tables import Table
from fairseq_mmt.translator.ready.senses.parts import Parts
from fairseq_mmt.translator.ready.settings import TEXT_MODEL, ReadySettings

OUT = Path("runs/specified-nouns")
TRAINING, VALIDATION, SEED = 2400, 200, 1


def in_sentence(term: str, sentence: str) -> str | None:
    """The term with its ending, and the word before it, which is mostly an article or adjective."""
    found = re.search(rf"(\w+ )?\b{re.escape(term)}(e?[ns]|e)?\b", sentence)
    return found and found[0]


def specified(
    parts: Parts, source: str, reference: str, chance: random.Random, share: float
) -> tuple[str, list[str]]:
    terms = []
    for noun in reversed(parts.noun_finder.nouns(source)):
        known = [term.text for term in parts.candidates(noun).known]
        term = min((each for each in known if in_sentence(each, reference)), key=len, default=None)
        if term and chance.random() < share:
            source = source[: noun.start] + term + source[noun.end :]
            terms.append(term)
    return source, terms


def fine_tuned(name: str, sources: Sequence[str], references: Sequence[str]) -> Path:
    folder = OUT / name
    data, model = folder / "data-bin", folder / "model"
    if not data.exists():
        for lang, lines in (("en", sources), ("de", references)):
            write_lines(folder / f"train.{lang}", lines)
            write_lines(folder / f"valid.{lang}", lines[:8])
        splits = ("--trainpref", folder / "train", "--validpref", folder / "valid")
        mmt(
            "prepare",
            "-s",
            "en",
            "-t",
            "de",
            *splits,
            "--pretrained",
            TEXT_MODEL,
            "--destdir",
            data,
        )
    if not model.exists():
        flags = ("--system", "text_only", "--recipe", "finetune", "--splits", "valid")
        mmt("run", data, *flags, "--out", folder / "run")
        mmt("export", data, folder / "run", "--output", model)
    return model


def main() -> None:
    parts, chance = Parts(ReadySettings.of(("en", "de"), {})), random.Random(SEED)
    train, val = (
        [read_lines(multi30k_file(f"raw/{split}.{lang}"))[:count] for lang in ("en", "de")]
        for split, count in (("train", TRAINING), ("val", VALIDATION))
    )
    mixed = [specified(parts, *pair, chance, 0.5)[0] for pair in zip(*train, strict=True)]
    given = [specified(parts, *pair, chance, 1) for pair in zip(*val, strict=True)]
    wanted = [(line, term) for line, (_, terms) in enumerate(given) for term in terms]
    rows = []
    for name, sources in (("plain", train[0]), ("mixed", mixed)):
        settings = ReadySettings.of(
            ("en", "de"), {"text_model": fine_tuned(name, sources, train[1])}
        )
        model = Parts(settings).text_model
        for title, lines in (("English", val[0]), ("German", [source for source, _ in given])):
            found = [best.text for (best,) in model.translate(lines)]
            write_lines(OUT / name / f"val-{title}.de", found)
            forms = [(in_sentence(t, found[at]), in_sentence(t, val[1][at])) for at, t in wanted]
            counts = sum(bool(own) for own, _ in forms), sum(own == right for own, right in forms)
            bleu = sacrebleu.corpus_bleu(found, [val[1]]).score
            scores = (bleu, *(100 * count / len(forms) for count in counts))
            rows.append([name, title, *(f"{each:.1f}" for each in scores)])
    header = ["trained on", "nouns in", "BLEU", "% with the term", "% in the reference's form"]
    print(Table(header, rows, [f"{len(wanted)} nouns."]).render("markdown"))


if __name__ == "__main__":
    main()
