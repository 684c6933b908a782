"""A stored CCA: the projection of its visual side, and what it was fitted on."""

from typing import Any, NamedTuple

import numpy as np

from fairseq_mmt.corpus.databin import FOLDER, DataBin
from fairseq_mmt.corpus.features import FeatureKind, features_entry
from fairseq_mmt.corpus.links import LinkSet
from fairseq_mmt.corpus.vectors import vectors_entry
from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import fingerprint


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

    def made_from(self, databin: DataBin, needed_by: str) -> dict[str, Any]:
        links = LinkSet(databin, self.link_set).split("train")
        sources = {
            "vectors": vectors_entry(databin, needed_by)["fingerprint"],
            "links": fingerprint(links.fingerprint, links.text.fingerprint_of("source.txt")),
        }
        if self.visual == "pool5":
            entry = features_entry(databin, FeatureKind("regions", self.link_set), needed_by)
            values = entry["splits"].get("train", {}).get("values")
            sources["features"] = fingerprint(entry["backbone"], values)
        return sources


def write_cca(databin: DataBin, kind: CcaKind, projection: Projection, shrinkage: float) -> None:
    made_from = kind.made_from(databin, "CCA")
    identity = fingerprint(made_from, kind.visual, shrinkage)
    name = f"{FOLDER}/cca/{kind.key}.{identity}.npy"
    # The mean rides along as a last column.
    databin.write_array(name, np.column_stack(projection[::-1]).astype(np.float32))
    entry = {"made_from": made_from, "shrinkage": shrinkage, "fingerprint": identity}
    databin.commit(kind.key, {**entry, "files": [name]})


def cca_entry(databin: DataBin, kind: CcaKind, needed_by: str) -> dict[str, Any]:
    entry = databin.derived(kind.key)
    command = databin.command("cca", f"--visual {kind.visual} --link-set {kind.link_set}")
    if entry is None:
        raise InputError(
            f"{needed_by} needs a CCA of words and {kind.visual} vectors, and {databin.path} has "
            f"none. Add it with: {command}"
        )
    for source, now in kind.made_from(databin, needed_by).items():
        if entry["made_from"][source] != now:
            raise InputError(
                f"the CCA of {databin.path} was fitted on other {source}. "
                f"Fit it again with: {command}"
            )
    return entry


def read_cca(databin: DataBin, kind: CcaKind, needed_by: str) -> Projection:
    stored = databin.read_array(cca_entry(databin, kind, needed_by)["files"][0])
    return Projection(np.array(stored[:, -1]), np.array(stored[:, :-1]))
