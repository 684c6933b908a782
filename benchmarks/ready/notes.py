"""How many critical faults the notes find, and how well each sign of a fault would do alone.

The labels are model-labelled, and each holds only for the translation that it was given to.
"""

import csv
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.ready.human import product
from benchmarks.ready.people import test_set
from benchmarks.ready.stored import stored_model
from fairseq_mmt import Request
from fairseq_mmt.captions.check.attempts import checked
from fairseq_mmt.captions.model import ReadyModel
from fairseq_mmt.common.files import fingerprint, read_lines

LABELS = Path(__file__).parents[1] / "results" / "critical-faults.csv"
SIGNS = ("score", "cosine", "rarest gap", "agreement")


def signs(model: ReadyModel, source: str) -> list[float]:
    """Each is low for a doubtful translation. Of several sentences, the lowest counts."""
    _, _, engine, checker = model.stages
    tasks = model.prepare(Request(source), None).tasks
    verdicts = checked(tasks, partial(engine.translate, nbest=1), checker, engine.attempts)
    values = [[0.0, 1.0, 6.0, 1.0]]
    for task, verdict in zip(tasks, verdicts, strict=True):
        best = verdict.candidates[0]
        rarest = min(checker._gaps(task.source, best.text).values(), default=6)
        cosine = checker._similarity(task.source.text, best.text)
        values.append([best.score, cosine, rarest, best.agreement])
    return np.min(values, axis=0).tolist()


def main() -> None:
    model, labels = stored_model("de"), list(csv.DictReader(read_lines(LABELS)))
    sets = {name: test_set(name).sources for name in {label["set"] for label in labels}}
    sources = [sets[label["set"]][int(label["line"]) - 1] for label in labels]
    counts, values, is_critical = Counter[tuple[str, bool, bool]](), [], []
    for label, source, (text, notes) in zip(labels, sources, product(model, sources), strict=True):
        if fingerprint(text) == label["translation"]:
            is_critical.append(label["critical"] == "yes")
            counts[label["set"], bool(notes), is_critical[-1]] += 1
            values.append(signs(model, source))
    print(f"{len(values)} of {len(labels)} translations are those that were labelled")
    for name in sorted(sets):
        for has_note, rows in ((True, "with a note"), (False, "with none")):
            bad, good = counts[name, has_note, True], counts[name, has_note, False]
            print(f"{name}: {bad} of {bad + good} {rows} have a critical fault")
    table = np.array(values)
    for name, column in zip(SIGNS, table.T, strict=True):
        print(f"{name}: area under the ROC curve {roc_auc_score(is_critical, -column):.2f}")
    in_use = table[:, :3] @ [-3.5, -4.2, -0.5]
    print(f"the estimate in use: {roc_auc_score(is_critical, in_use):.2f}")
    fitted = LogisticRegression().fit(table[:, :3], is_critical)
    print("fitted to these labels, its weights would be", fitted.intercept_, fitted.coef_[0])


if __name__ == "__main__":
    main()
