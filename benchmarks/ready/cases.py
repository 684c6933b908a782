"""How many kinds of caption come out whole, and whether those that do not have a note.

The captions were written by a model for this project. A translation passes if it matches every
pattern of ``has`` and none of ``lacks``, which catches gross faults only.
"""

import argparse
import json
import re
import resource
import time
from pathlib import Path

from fairseq_mmt import InputError, Request, Translator
from fairseq_mmt.experiments.provenance import commit, hardware
from fairseq_mmt.support.files import read_lines

CASES = Path(__file__).with_name("cases.jsonl")
NOT_COUNTED = "sense from the sentence"


def passes(case: dict, text: str) -> bool:
    def has(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.IGNORECASE))

    return all(map(has, case["has"])) and not any(map(has, case["lacks"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text-model")
    args = parser.parse_args()
    cases = [each for each in map(json.loads, read_lines(CASES)) if each["kind"] != NOT_COUNTED]
    noted: dict[bool, list[bool]] = {True: [], False: []}
    seconds = 0.0
    for lang in sorted({case["lang"] for case in cases}):
        own = [case for case in cases if case["lang"] == lang]
        translator = Translator.load(f"en-{lang}", text_model=args.text_model)
        start = time.process_time()
        requests = [Request(case["sentence"]) for case in own]
        found = list(translator.translate_all(requests, return_errors=True))
        seconds += time.process_time() - start
        del translator
        for case, each in zip(own, found, strict=True):
            notes = [str(each)] if isinstance(each, InputError) else each.notes
            is_good = not isinstance(each, InputError) and passes(case, each.text)
            noted[is_good].append(bool(notes))
            print("pass" if is_good else "FAIL", case["sentence"], each, *notes, sep="\t")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{hardware()}, commit {commit()}: {seconds:.1f} s of CPU, {peak:.1f} GB at the peak")
    for name, own in (("pass", noted[True]), ("fail", noted[False])):
        print(f"{len(own)} of {len(cases)} {name}, and {sum(own)} of those have a note")


if __name__ == "__main__":
    main()
