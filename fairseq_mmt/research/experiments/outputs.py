"""Fingerprints of what a model reads of a split, which tell if its translations still hold."""

from collections.abc import Sequence
from pathlib import Path

from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.input_arrays import CHOICES, TERMS, USUAL_LABELS
from fairseq_mmt.databin.stored.links import LinkSet
from fairseq_mmt.databin.stored.terms import SENSES, terms_entry
from fairseq_mmt.research.experiments.run_record import DATA, read_record
from fairseq_mmt.research.experiments.trained import MODEL
from fairseq_mmt.research.metrics.outputs import read_output


def finished_output(
    checkpoint: Path, databin: DataBin, link_set: str, split: str, needs: Sequence[str]
) -> list[str] | None:
    """The translations that this checkpoint's run wrote, unless the split has changed since."""
    folder = checkpoint.parent
    record, path = read_record(folder), folder / f"{split}.{databin.target_lang}"
    made = record.outputs.get(split) if record and checkpoint.name == MODEL else None
    if not isinstance(made, Origin) or "--hide-words" in made.settings or not path.is_file():
        return None
    if made.inputs != {DATA: fingerprint(split_identity(databin, link_set, split, needs))}:
        return None
    return read_output(path, databin.split_entry(split).sentences, split).lines


def split_identity(
    databin: DataBin, link_set: str, split: str, needs: Sequence[str]
) -> list[object]:
    """The fingerprints of all that a model reads of a split."""
    links = LinkSet(databin, link_set).split(split)
    features = [
        features_identity(databin, link_set, need, split)
        for need in needs
        if need not in (USUAL_LABELS, CHOICES)
    ]
    names = ["source.txt", *(["raw_source.txt"] if databin.manifest.pretrained else [])]
    return [links.fingerprint, links.text.fingerprint_of(*names), features]


def features_identity(
    databin: DataBin, link_set: str, need: str, split: str, term_kind: str = SENSES
) -> object:
    if need == TERMS:
        return (terms := terms_entry(databin, split, term_kind)) and terms.files
    if need == CHOICES:
        return databin.manifest.choices and databin.manifest.choices.files
    entry = databin.manifest.features.get(FeatureKind(need, link_set).key)
    stored = entry.splits.get(split) if entry else None
    # The file's name stands for its contents, as it does in the runs that are stored.
    return stored and stored.model_dump(exclude={"contents"})
