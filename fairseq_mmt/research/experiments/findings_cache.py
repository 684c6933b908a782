"""Stores findings with all that they depend on, so that a model is not probed twice."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import torch

from fairseq_mmt.common.downloads import cache_folder
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import file_fingerprint, file_state, fingerprint
from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.common.records import StoredRecord
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.input_arrays import TERMS, feature_kinds
from fairseq_mmt.databin.stored.links import LinkSet
from fairseq_mmt.research.evaluation.probes.probed_model import ProbedModel
from fairseq_mmt.research.evaluation.report.findings import Findings
from fairseq_mmt.research.experiments.outputs import features_identity

MODEL_INPUT, SPLIT_INPUT = "the model", "the split"


class KeptFindings(Findings, StoredRecord):
    VERSION, UNNAMED_VERSION = 3, 1
    FIX = "Remove it, and run the experiment again."

    origin: Origin | None = None


def kept_findings(origin: Origin, place: Path | None) -> Findings | None:
    """The findings of this origin from ``place``, or else from the cache, if they are there."""
    with suppress(InputError, OSError):  # what is missing or damaged is found anew
        if (stored := KeptFindings.read(place or _in_cache(origin))).origin == origin:
            return stored
    return None


def keep_findings(findings: Findings, origin: Origin, place: Path | None) -> None:
    try:
        KeptFindings(**dict(findings), origin=origin).write(place or _in_cache(origin))
    except (InputError, OSError) as error:
        if place:
            raise
        warn(f"the findings are not kept for the next call ({error})")


def _in_cache(origin: Origin) -> Path:
    return cache_folder() / "findings" / f"{fingerprint(origin.model_dump())}.json"


def model_state(checkpoints: Iterable[Path]) -> str:
    return fingerprint([*map(file_fingerprint, checkpoints)])


def split_state(databin: DataBin, split: str, link_set: str) -> str:
    """A fingerprint of the split's text and links, which other splits do not change."""
    links = LinkSet(databin, link_set).split(split)
    numbers = sorted({*links.regions["label"].tolist(), *links.links["label"].tolist()} - {-1})
    labels = [links.link_set.labels[number] for number in numbers]
    files = {name: file_fingerprint(databin.checked(name)) for name in databin.files_of(split)}
    return fingerprint(databin.text_identity(), files, links.fingerprint, labels)


def surroundings(probed: ProbedModel) -> dict[str, str]:
    """Fingerprints of all that findings depend on, besides the model and the split."""
    compiler = shutil.which(os.environ.get("CC") or "cc")
    on_gpu = probed.device.type == "cuda"
    processor = torch.cuda.get_device_name() if on_gpu else torch.backends.cpu.get_cpu_capability()
    return {
        "what the model reads": fingerprint(_parts_read(probed)),
        "the code": fingerprint([*map(_code_of, sorted({"fairseq_mmt", *probed.packages}))]),
        "the installed packages": _installed(),
        "the kernels": fingerprint(kernels_on(), compiler, str(probed.device), processor),
    }


def _parts_read(probed: ProbedModel) -> list[object]:
    """The arrays that the model reads. A checkpoint checks its dictionaries and CCA itself."""
    databin, links = probed.databin, probed.links.link_set
    manifest = databin.manifest
    parts: list[object] = [links.entry.usual_labels]
    if manifest.vectors and len(feature_kinds(probed.needs)) < len(probed.needs):
        parts.append(manifest.vectors.files)
    if TERMS in probed.needs:
        parts.append(features_identity(databin, links.name, TERMS, probed.links.text.split))
    for name in feature_kinds(probed.needs):
        entry = manifest.features.get(FeatureKind(name, links.name).key)
        stored = entry.splits.get(probed.links.text.split) if entry else None
        parts.append(
            stored and [stored.rows, stored.contents or file_state(databin.path / stored.values)]
        )
    return parts


@cache
def _code_of(package: str) -> str:
    """A fingerprint of a package's source, as its version does not change with each edit."""
    module = sys.modules[package]
    folders = [*map(Path, getattr(module, "__path__", ()))]
    files = [path for folder in folders for path in sorted(folder.rglob("*"))]
    sources = [path for path in files if path.suffix in (".py", ".c", ".h") and path.is_file()]
    return fingerprint([*map(file_fingerprint, sources or [Path(module.__file__ or "")])])


@cache
def _installed() -> str:
    return fingerprint(sorted({f"{dist.name} {dist.version}" for dist in distributions()}))
