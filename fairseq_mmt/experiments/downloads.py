"""Fetches every model that a grid uses into its cache, for nodes that have no network."""

import os
from collections.abc import Iterator, Sequence

import torch

from fairseq_mmt.corpus.links import HUMAN
from fairseq_mmt.experiments.grid import Grid
from fairseq_mmt.metrics.meteor import JAR_VARIABLE, OFFICIAL_URL, find_jar, installed_jar
from fairseq_mmt.metrics.meteor_install import install_meteor
from fairseq_mmt.preparation.linking.linker import Linker
from fairseq_mmt.preparation.linking.settings import DETECTORS, LinkerSettings
from fairseq_mmt.vision.defaults import FEATURE_NETWORK
from fairseq_mmt.vision.feature_networks import load_feature_network


def download_models(grid: Grid) -> Iterator[str]:
    """Yields a line for each. A spaCy pipeline is a package, so it is only checked."""
    backbones = {
        _value(cell.data.extract, "--backbone", FEATURE_NETWORK)
        for cell in grid.cells
        if set(cell.system.needs) - {"vectors"}
    }
    for name in sorted(backbones):
        load_feature_network(name, torch.device("cpu"))
        yield f"the backbone {name} is ready"
    for flags in {tuple(cell.data.detect) for cell in grid.cells if cell.links != HUMAN}:
        kind = _value(flags, "--linker", "phrases")
        detector = _value(flags, "--detector", DETECTORS.get(kind, ""))
        tagger = _value(flags, "--tagger", LinkerSettings.tagger)
        Linker(LinkerSettings(kind, detector, tagger=tagger), grid.source_lang, cpu=True).tagger  # noqa: B018
        yield f"the detector {detector} and the tagger {tagger} are ready"
    if grid.meteor or grid.select_by == "meteor":
        if not os.environ.get(JAR_VARIABLE):
            install_meteor(OFFICIAL_URL, installed_jar().parent)
        yield f"Meteor is at {find_jar(None)}"


def _value(flags: Sequence[str], name: str, default: str) -> str:
    return flags[flags.index(name) + 1] if name in flags[:-1] else default
