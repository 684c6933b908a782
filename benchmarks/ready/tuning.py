"""Varies each weight around its default, on CoMMuTE's tuning lines and Multi30K's val."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import sacrebleu

from benchmarks.ready.data import Item, commute, multi30k
from benchmarks.ready.quality import with_wrong_pictures
from benchmarks.ready.remembering import prepared, remembering_model, translated
from fairseq_mmt.captions.requests import Request, Translation
from fairseq_mmt.captions.senses.weighing import Weights
from fairseq_mmt.common.files import read_lines
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.research.metrics.senses import sense_verdict

TRIED = {
    "chance": (2, 3, 4),
    "abstract": (0, 2, 4),
    "chance_cosine": (0.15, 0.2, 0.25),
    "per_cosine": (0, 7, 10, 15),
    "trust": (0.5, 1, 1.5),
    "company": (0.25, 0.5, 0.75),
    "least": (0, 1.4, 2),
    "settled": (0, 2, 3),
    "among_winners": (0.5, 0.75, 1),
    "fluency": (0, 0.1, 0.2),
}
HEADER = ["setting", "right", "wrong", "lines changed", "needless", "val changed", "val BLEU"]
HEADER += ["% changed by another picture", "contexts right"]
# Sentences that a model wrote for this project. Each settles the sense of one noun by itself.
CONTEXTS = [line.split("\t") for line in read_lines(Path(__file__).with_name("contexts.tsv"))[1:]]


def changed_by_picture(found: Sequence[Translation]) -> int:
    return sum(each.text != each.without_picture for each in found)


def cells(
    lang: str,
    pairs: Sequence[Item],
    senses: Sequence[Translation],
    val: Sequence[Item],
    captions: Sequence[Translation],
) -> list[str]:
    verdicts = [
        sense_verdict(found.text, item.reference, item.incorrect, lang)
        for item, found in zip(pairs, senses, strict=True)
    ]
    # Changes of a word that both translations have, and that is therefore not in question.
    needless = sum(
        change.instead_of in item.reference and change.instead_of in item.incorrect
        for item, found in zip(pairs, senses, strict=True)
        for change in found.changes
    )
    references = [[item.reference for item in val]]
    seeing, blind = (
        sacrebleu.corpus_bleu([getattr(each, name) for each in captions], references).score
        for name in ("text", "without_picture")
    )
    return [
        *(f"{100 * verdicts.count(each) / len(verdicts):.1f}" for each in (1, -1)),
        str(changed_by_picture(senses)),
        str(needless),
        str(changed_by_picture(captions)),
        f"{seeing - blind:+.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", help="look in each phrase's box, not at the whole picture")
    parser.add_argument("--vary", nargs="*", choices=TRIED, default=list(TRIED))
    parser.add_argument("--val-size", type=int, help="only its first sentences")
    parser.add_argument("--lang", default="de")
    args = parser.parse_args()
    model = remembering_model(args.lang, detector=args.detector)
    pairs, val = (
        [item for item in commute(args.lang) if item.is_tuning],
        multi30k("val", args.lang)[: args.val_size],
    )
    requests = [prepared(model, each) for each in (pairs, val, with_wrong_pictures(pairs))]
    contexts = CONTEXTS if args.lang == "de" else []
    requests.append([model.prepare(Request(sentence), None) for sentence, *_ in contexts])
    settings = [{name: value} for name in args.vary for value in TRIED[name]]
    rows = []
    for changed in [{}, *settings]:
        if not any(getattr(Weights, name) == value for name, value in changed.items()):
            senses, captions, wrong, read = (
                translated(model, each, **changed) for each in requests
            )
            name = " ".join(f"{name} {value}" for name, value in changed.items()) or "default"
            right = sum(bool(re.search(c[2], e.text)) for c, e in zip(contexts, read, strict=True))
            others = f"{100 * changed_by_picture(wrong) / len(wrong):.1f}", f"{right}/{len(read)}"
            rows.append([name, *cells(args.lang, pairs, senses, val, captions), *others])
            print(*rows[-1], flush=True)
    print(Table(HEADER, rows).render("markdown"))


if __name__ == "__main__":
    main()
