"""Varies each threshold around its default, on CoMMuTE's tuning lines and Multi30K's val."""

import argparse
from collections.abc import Sequence

import sacrebleu

from benchmarks.ready.data import Item, commute, multi30k
from benchmarks.ready.remembering import prepared, remembering_model, translated
from fairseq_mmt.metrics.senses import sense_verdict
from fairseq_mmt.support.tables import Table
from fairseq_mmt.translator.ready.senses.choice import Thresholds
from fairseq_mmt.translator.requests import Translation

TRIED = {
    "evidence": (1.5, 3, 5),
    "seen": (8, 9, 11),
    "doubt": (0, 3, 5),
    "narrowing": (0, 1, 2, 4, 99),
    "good_fit": (10, 12, 14, 99),
    "per_nat": (0, 0.1, 0.2),
    "word_gain": (0, 1, 2),
    "rank_per_zipf": (0, 1, 2),
    "rank_per_fit": (0, 0.5, 1),
    "rank_per_nat": (0, 0.3, 0.6),
    "tried": (1, 3),
}
HEADER = ["setting", "right", "wrong", "lines changed", "needless", "val changed", "val BLEU"]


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
        str(sum(bool(each.changes) for each in senses)),
        str(needless),
        str(sum(bool(each.changes) for each in captions)),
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
    requests = prepared(model, pairs), prepared(model, val)
    settings = [{name: value} for name in args.vary for value in TRIED[name]]
    rows = []
    for changed in [{}, *settings]:
        if not any(getattr(Thresholds, name) == value for name, value in changed.items()):
            senses, captions = (translated(model, each, **changed) for each in requests)
            name = " ".join(f"{name} {value}" for name, value in changed.items()) or "default"
            rows.append([name, *cells(args.lang, pairs, senses, val, captions)])
            print(*rows[-1], flush=True)
    print(Table(HEADER, rows).render("markdown"))


if __name__ == "__main__":
    main()
