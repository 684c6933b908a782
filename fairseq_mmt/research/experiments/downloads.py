"""Fetches every model that a grid uses into its cache, for nodes that have no network."""

import os
from collections.abc import Iterator

import torch

from fairseq_mmt.databin.steps.linking.linker import Linker
from fairseq_mmt.databin.steps.pretrained_text import read_vocabulary
from fairseq_mmt.databin.steps.vector_sources import fetched_vectors
from fairseq_mmt.databin.stored.input_arrays import feature_kinds
from fairseq_mmt.databin.stored.links import HUMAN
from fairseq_mmt.models.pretrained_network import load_network
from fairseq_mmt.research.experiments.grid import Grid
from fairseq_mmt.research.metrics.meteor_install import install_meteor
from fairseq_mmt.text.meteor import JAR_VARIABLE, OFFICIAL_URL, find_jar, installed_jar
from fairseq_mmt.vision.feature_networks import load_feature_network


def download_models(grid: Grid) -> Iterator[str]:
    """Yields a line for each model."""
    networks = {cell.plan.extract.backbone for cell in grid.cells if feature_kinds(cell.needs)}
    for name in sorted(networks):
        load_feature_network(name, torch.device("cpu"))
        yield f"the feature network {name} is ready"
    prepared = {plan.prepare.pretrained: plan.prepare for plan in reversed(grid.plans)}
    for name in sorted(filter(None, prepared)):
        load_network(name, 0)
        read_vocabulary(name, prepared[name].langs)
        yield f"the pretrained translator {name} is ready"
    for source in sorted({plan.vectors for plan in grid.plans if plan.vectors}):
        if fetched_vectors(source):
            yield f"the vectors {source} are ready"
    lang = grid.plans[0].prepare.source_lang
    for linker in {c.plan.detect.linker_settings(lang) for c in grid.cells if c.links != HUMAN}:
        Linker(linker, lang, cpu=True).tagger  # noqa: B018
        yield f"the detector {linker.detector} and the tagger {linker.tagger} are ready"
    if grid.scoring.meteor or any(cell.select_by == "meteor" for cell in grid.cells):
        if not os.environ.get(JAR_VARIABLE):
            install_meteor(OFFICIAL_URL, installed_jar().parent)
        yield f"Meteor is at {find_jar(None)}"
