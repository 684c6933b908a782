"""How many kinds of caption come out whole, and whether those that do not have a note.

The captions were written by a model for this project. A translation passes if it matches every
pattern of ``has`` and none of ``lacks``, which catches gross faults only.
"""

import argparse
import json
import re
from functools import cache
from pathlib import Path

from benchmarks.ready.human import product
from benchmarks.ready.stored import stored_model
from fairseq_mmt.common.files import read_lines
from fairseq_mmt.research.experiments.provenance import commit, hardware

FILES = sorted(Path(__file__).with_name("kinds").glob("*.jsonl"))


def passes(case: dict, text: str) -> bool:
    def has(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.IGNORECASE))

    return all(map(has, case["has"])) and not any(map(has, case["lacks"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=FILES)
    parser.add_argument("--text-model")
    args = parser.parse_args()
    print(f"{hardware()}, commit {commit()}")
    load = cache(lambda lang: stored_model(lang, text_model=args.text_model))
    for path in args.files:
        cases = [*map(json.loads, read_lines(path))]
        has_note: dict[bool, list[bool]] = {True: [], False: []}
        for lang in sorted({case["lang"] for case in cases}):
            in_lang = [case for case in cases if case["lang"] == lang]
            written = product(load(lang), [case["sentence"] for case in in_lang])
            for case, (text, notes) in zip(in_lang, written, strict=True):
                has_note[is_good := passes(case, text)].append(bool(notes))
                print("pass" if is_good else "FAIL", case["sentence"], text, *notes, sep="\t")
        for verb, noted in (("pass", has_note[True]), ("fail", has_note[False])):
            print(f"{path.name}: {len(noted)} of {len(cases)} {verb}, {sum(noted)} with a note")


if __name__ == "__main__":
    main()
