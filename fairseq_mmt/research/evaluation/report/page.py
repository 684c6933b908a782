"""Gathers what report.js draws."""

from pathlib import Path

from tqdm import tqdm

from fairseq_mmt.common.files import write_text
from fairseq_mmt.common.pages import html_page, picture_url
from fairseq_mmt.common.printed_table import Table, p_value
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.links import LinkSet
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.research.evaluation.comparison import BySystem, with_wrong_pictures
from fairseq_mmt.research.metrics.lta import Lta
from fairseq_mmt.research.metrics.lta_lists import LtaList
from fairseq_mmt.research.metrics.scores import Scores
from fairseq_mmt.research.metrics.scoring import MetricChoice
from fairseq_mmt.research.metrics.significance import RESAMPLES
from fairseq_mmt.research.metrics.test_set import TestSet
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.vision.photos import load_photo

MAX_BROWSED = 5000
_PHOTO_SIDE = 400


def write_report(
    path: Path,
    databin: DataBin,
    split: str,
    findings: BySystem,
    choice: MetricChoice,
    folders: SplitPhotos,
    subset: Path | None = None,
) -> Scores:
    whole = TestSet.of_split(databin, split)
    positions, probes = whole.positions(subset), probe_table(findings)
    if whole.items:
        findings = with_wrong_pictures(findings)
    test_set, metrics = whole.keeping(positions), choice.build(whole, positions)
    systems = {name: [run.outputs for run in runs] for name, runs in findings.items()}
    scores = Scores(systems, test_set, metrics, next(iter(findings)), RESAMPLES)
    listed = next((metric.listed for metric in metrics if isinstance(metric, Lta)), None)
    firsts = [runs[0] for runs in findings.values()]
    # The boxes are those of a model that rates them, so that its weights can be drawn.
    link_set = next((run for run in firsts if run.weights), firsts[0]).link_set
    links = LinkSet(databin, link_set).split(split)
    sentences = []
    browsed = tqdm(positions[:MAX_BROWSED], "pictures", leave=False, disable=None)
    for at, index in enumerate(browsed):
        outputs = [run.outputs[at].split() for run in firsts]
        weights = [run.weights if run.link_set == link_set else None for run in firsts]
        record: dict[str, object] = {
            "line": test_set.lines[at],
            "reference": unescape(test_set.references[0][at]),
            "outputs": [[*map(unescape, words)] for words in outputs],
            "ambiguous": _ambiguous(test_set, listed, at),
            "weights": [run and run[at] for run in weights],
        }
        sentences.append(record | _picture(links.sentence(index), folders))
    title = f"{databin.source_lang} to {databin.target_lang}, {split}"
    data = {
        "title": title,
        "systems": list(findings),
        "runs": [len(runs) for runs in findings.values()],
        "langs": [databin.source_lang, databin.target_lang],
        "scores": scores.table()._asdict(),
        "best": _best_cells(scores),
        "metrics": [column.metric.name for column in scores.columns],
        "probes": probes._asdict(),
        "sentences": sentences,
        "sentence_count": len(test_set),
        "has_list": bool(listed or whole.items),
    }
    write_text(path, html_page(title, "fairseq_mmt.research.evaluation.report", "report", data))
    return scores


def _ambiguous(test_set: TestSet, listed: LtaList | None, at: int) -> list[str]:
    if test_set.items:
        return [test_set.items[at].word]
    return [unescape(item.source) for item in listed.items[at]] if listed else []


def probe_table(findings: BySystem) -> Table:
    rows, notes = [], {}
    for name, runs in findings.items():
        for number, run in enumerate(runs, 1):
            row = [f"{name}, run {number}" if len(runs) > 1 else name, "not probed"]
            row += ["-"] * 3
            if run.wrong_outputs:
                row[1] = "compare its score with wrong pictures"
            if wrong := run.wrong_picture:
                row[1] = wrong.verdict
                row[2] = f"{wrong.log_probability_drop:.3f}, {p_value(wrong.p)}"
                row[3] = f"{wrong.bleu_drop:.2f} ± {wrong.bleu_drop_deviation:.2f}"
                notes["drops"] = (
                    f"Drops are for another sentence's picture, over {wrong.shuffles} shuffles. "
                    "Log-probabilities are of the reference, in nats per sentence. A model that "
                    "uses the picture need not translate better for it: see the scores."
                )
            if rated := run.grounding:
                row[4] = f"{rated.accuracy:.1f}% (chance {rated.random:.1f}%)"
                notes["grounding"] = (
                    f"Grounding: a random box is right for {rated.random:.1f}% of "
                    f"{rated.words:,} head words, the largest box "
                    f"for {rated.largest_box:.1f}%."
                )
            rows.append(row)
    header = ["system", "verdict", "drop in log-probability", "drop in BLEU", "grounding"]
    return Table(header, rows, list(notes.values()))


def _best_cells(scores: Scores) -> list[tuple[int, int]]:
    """The row and column of each best score. All systems but the baseline take two rows."""
    return [
        (max(0, 2 * system - 1), column + 1)
        for column, metric in enumerate(scores.columns)
        for system in range(len(scores.names))
        if len(scores.names) > 1 and metric.rank(system) == 1
    ]


def _picture(sentence: Sentence, folders: SplitPhotos) -> dict[str, object]:
    path = folders.find(sentence.image) if sentence.image else None
    photo = load_photo(path) if path else None
    size = sentence.size or (photo.size if photo else None)
    regions = []
    for region in sentence.regions:
        box = [round(edge, 1) for edge in region.box.scaled(size, (100, 100))] if size else None
        regions.append({"box": box, "label": region.label, "tokens": region.tokens})
    return {
        "words": [unescape(word) for word in sentence.words],
        "image": sentence.image,
        "size": size,
        "photo": photo and picture_url(photo, _PHOTO_SIDE, size),
        "regions": regions,
    }
