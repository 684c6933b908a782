"""chrF and BLEU against people's translations, for the plain engine, the product and each rule.

No picture is given. The outputs are written to runs/ready/human.
"""

import argparse
from collections.abc import Sequence
from functools import cache

from tqdm import tqdm

from benchmarks.ready.data import OUT
from benchmarks.ready.people import NAMES, STRONG_SYSTEMS, TestSet, rows, test_set
from benchmarks.ready.rules import RULES
from benchmarks.ready.stored import stored_model
from fairseq_mmt import InputError, Request
from fairseq_mmt.captions.model import ReadyModel
from fairseq_mmt.common.files import write_lines
from fairseq_mmt.research.experiments.provenance import commit, hardware

FOLDER = OUT / "human"
_BATCH = 128


def product(model: ReadyModel, sources: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    """Each translation with its notes. A refused one is empty."""
    written = []
    for start in tqdm(range(0, len(sources), _BATCH), leave=False, delay=60, mininterval=60):
        prepared = [model.prepare(Request(text), None) for text in sources[start : start + _BATCH]]
        written += [
            ("", (str(result),))
            if isinstance(result, InputError)
            else (result[0].text, result[0].notes)
            for result in model.translate(prepared)
        ]
    return written


def plain(model: ReadyModel, sources: Sequence[str]) -> list[str]:
    """The same network and beam on the raw text, decoded as transformers would."""
    text = model.stages.engine.model
    results = text.search(sources, text.beam)
    pieces = ([p for p in result.hypotheses[0] if p != "<unk>"] for result in results)
    return [" ".join("".join(line).replace("▁", " ").split()) for line in pieces]


def report(test: TestSet, system: str, outputs: Sequence[str], remark: str = "") -> None:
    chrf, bleu = test.scores(outputs)
    scores = f"chrF {chrf:.2f}  BLEU {bleu:.2f}  words alone {test.chrf_of_words(outputs):.2f}"
    print(f"{test.name:11}{system:13}{scores}  {remark}", flush=True)


def report_rule(
    rule: str, models: dict, outputs: dict[str, list[str]], tests: list[TestSet]
) -> None:
    """What the product gains by the rule, on each set, and in how many sentences."""
    gains, changes = [], []
    for test in tests:
        with RULES[rule]():
            without = [text for text, _ in product(models[test.lang], test.sources)]
        pairs = list(zip(outputs[test.name], without, strict=True))
        gain = (
            test.scores(outputs[test.name])[0] - test.scores(without)[0]
            if outputs[test.name] != without
            else 0
        )
        gains.append(f"{gain:+7.2f}")
        changes += [
            (test.sentence_chrf(n, new) - test.sentence_chrf(n, old), test.sources[n], old, new)
            for n, (new, old) in enumerate(pairs)
            if new != old
        ]
    better, worse = (sum(sign * change[0] > 0 for change in changes) for sign in (1, -1))
    print(f"{rule:32}{better:7}{worse:7}{''.join(gains)}", flush=True)
    lines = ("\t".join([f"{gain:+.1f}", *texts]) for gain, *texts in sorted(changes))
    write_lines(FOLDER / "rules" / f"{rule.replace(' ', '-')}.tsv", lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth sentence")
    parser.add_argument(
        "--rules", nargs="*", choices=RULES, help="leave out these, or all, in turn"
    )
    parser.add_argument("--text-model")
    parser.add_argument("--server")
    args = parser.parse_args()
    print(f"{hardware()}, commit {commit()}")
    tests = [test_set(name, args.every) for name in args.sets]
    load = cache(lambda lang: stored_model(lang, text_model=args.text_model, server=args.server))
    outputs = {}
    for test in tests:
        if not args.server:
            report(test, "plain engine", plain(load(test.lang), test.sources))
        written = product(load(test.lang), test.sources)
        outputs[test.name] = texts = [text for text, _ in written]
        noted = sum(bool(notes) for text, notes in written if text)
        remark = f"of {len(texts)}, {noted} have a note and {texts.count('')} are refused"
        report(test, "product", texts, remark)
        lines = zip(test.sources, test.references[0], written, strict=True)
        write_lines(
            FOLDER / f"{test.name}{'-server' * bool(args.server)}.tsv",
            (
                "\t".join([source, reference, text, *notes])
                for source, reference, (text, notes) in lines
            ),
        )
        for key, name in STRONG_SYSTEMS.items() if test.name == "wmt24-de" else ():
            report(test, name, [row[key] for row in rows("wmt24")[:: args.every]])
    if args.rules is not None:
        print("\nThe sentences that a rule makes better and worse, and its chrF on", *args.sets)
        for rule in args.rules or RULES:
            report_rule(rule, {test.lang: load(test.lang) for test in tests}, outputs, tests)


if __name__ == "__main__":
    main()
