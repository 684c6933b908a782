"""A stored CCA: the projection of its visual side, and what it was fitted on."""

from typing import NamedTuple

import numpy as np

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.origins import Origin
from fairseq_mmt.databin.stored.databin import FOLDER, DataBin
from fairseq_mmt.databin.stored.features import FeatureKind, features_entry
from fairseq_mmt.databin.stored.links import LinkSet
from fairseq_mmt.databin.stored.manifest import CcaEntry
from fairseq_mmt.databin.stored.vectors import vectors_entry


class Projection(NamedTuple):
    mean: np.ndarray  # (visual size,)
    matrix: np.ndarray  # (visual size, vector size)


class CcaKind(NamedTuple):
    """``visual`` is ``pool5`` or ``category``."""

    visual: str
    link_set: str

    @property
    def key(self) -> str:
        return f"cca.{self.visual}.{self.link_set}"

    def made_from(self, databin: DataBin, needed_by: str) -> dict[str, str]:
        links = LinkSet(databin, self.link_set).split("train")
        sources = {
            "vectors": vectors_entry(databin, needed_by).fingerprint,
            "links": fingerprint(links.fingerprint, links.text.fingerprint_of("source.txt")),
        }
        if self.visual == "pool5":
            entry = features_entry(databin, FeatureKind("regions", self.link_set), needed_by)
            values = entry.splits["train"].values if "train" in entry.splits else None
            sources["features"] = fingerprint(entry.network.model_dump(), values)
        return sources


def write_cca(databin: DataBin, kind: CcaKind, projection: Projection, origin: Origin) -> None:
    identity = fingerprint(origin.inputs, kind.visual, origin.settings["--shrinkage"])
    name = f"{FOLDER}/cca/{kind.key}.{identity}.npy"
    # The mean rides along as a last column.
    databin.write_array(name, np.column_stack(projection[::-1]).astype(np.float32))
    with databin.updating() as manifest:
        manifest.cca[kind.key] = CcaEntry(files=[name], origin=origin, fingerprint=identity)


def cca_entry(databin: DataBin, kind: CcaKind, needed_by: str) -> CcaEntry:
    entry = databin.manifest.cca.get(kind.key)
    command = databin.command("cca", f"--visual {kind.visual} --link-set {kind.link_set}")
    if entry is None:
        raise InputError(
            f"{needed_by} needs a CCA of words and {kind.visual} vectors, and {databin.path} has "
            f"none. Add it with: {command}"
        )
    if changed := entry.origin.changed_inputs(Origin(inputs=kind.made_from(databin, needed_by))):
        raise InputError(
            f"the CCA of {databin.path} was fitted on other {changed[0]}. "
            f"Fit it again with: {command}"
        )
    return entry


def read_cca(databin: DataBin, kind: CcaKind, needed_by: str) -> Projection:
    stored = databin.read_array(cca_entry(databin, kind, needed_by).files[0])
    return Projection(np.array(stored[:, -1]), np.array(stored[:, :-1]))
