"""Region features in each mode, and one new photograph through an exported model."""

import shutil
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks.speed.processes import mmt
from benchmarks.speed.setting import FEATURE_NETWORK, Setting
from fairseq_mmt.common.printed_table import Table
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.linker_settings import DETECTORS
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.vision.detectors import load_detector
from fairseq_mmt.vision.extractor import Extractor, Picture
from fairseq_mmt.vision.photos import load_photo

_MODES = {
    "crop, 224 pixels, fp32": ("crop", 224, "off"),
    "crop, 112 pixels": ("crop", 112, "auto"),
    "roi": ("roi", 224, "auto"),
}


def _sentences(setting: Setting, count: int) -> list[Sentence]:
    return list(LinkSet(DataBin.open(setting.out / "photos"), HUMAN).split("valid"))[:count]


def measure_extraction(setting: Setting) -> Table:
    sentences, speeds = _sentences(setting, 64), {}
    for name, mode in _MODES.items():
        extractor, inputs = Extractor(FEATURE_NETWORK, *mode, cpu=True), []
        extractor.shape("regions")  # warms it up
        start = time.perf_counter()
        for each in sentences:
            photo = load_photo(setting.images / str(each.image))
            boxes = [r.box.scaled(each.size or photo.size, photo.size) for r in each.regions]
            inputs.append(extractor.inputs(Picture(photo, boxes), ["regions"]))
        extractor.features(inputs, ["regions"])
        speeds[name] = len(sentences) / (time.perf_counter() - start)
    paper = next(iter(speeds.values()))
    rows = [[name, f"{speed:.1f}", f"{speed / paper:.1f}"] for name, speed in speeds.items()]
    data = setting.out / "extracted"
    shutil.rmtree(data, ignore_errors=True)
    shutil.copytree(setting.out / "photos", data, ignore=shutil.ignore_patterns("features"))
    run = mmt(
        "extract", data, "--backbone", FEATURE_NETWORK, "--region-mode", "roi", "--splits", "valid"
    )
    note = f"{FEATURE_NETWORK}. The extract command peaks at {run.gigabytes:.2f} GB in roi mode."
    return Table(["region mode", "photographs/s", "times the paper's"], rows, [note])


def _median_seconds(work: Callable[[Sentence], Any], sentences: Sequence[Sentence]) -> float:
    times = []
    for sentence in sentences:
        start = time.perf_counter()
        work(sentence)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def measure_translate(setting: Setting) -> Table:
    """Of the models that the training part kept."""
    from fairseq_mmt import Translator

    sentences, detector = _sentences(setting, 9), load_detector(DETECTORS["phrases"], 0, cpu=True)

    def detect(sentence: Sentence) -> None:
        photo = load_photo(setting.images / str(sentence.image))
        detector.phrases(photo, photo.size, ["person"], ["a man"])

    seconds = {"the detector alone": _median_seconds(detect, sentences)}
    for system in ("explicit_proj", "sup_coattention"):
        model = setting.out / "systems" / system / "exported"
        if not model.exists():
            mmt("export", setting.out / "photos", model.parent, "--output", model)
        translator = Translator.load(model, cpu=True)
        seconds[system] = _median_seconds(
            lambda s, t=translator: t.translate(" ".join(s.words), setting.images / s.image),
            sentences,
        )
    alone = seconds["the detector alone"]
    rows = [[name, f"{each:.2f}", f"{each / alone:.2f}"] for name, each in seconds.items()]
    return Table(["one photograph and sentence", "seconds", "times the detector's"], rows)
