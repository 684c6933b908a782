"""The files of an exported model, written and read. docs/maintaining/formats.md describes them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, JsonValue
from safetensors.numpy import load_file, save

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import write_text
from fairseq_mmt.common.own_inputs import check_is_no_output
from fairseq_mmt.common.records import Record, StoredRecord
from fairseq_mmt.databin.stored.databin import contents_match
from fairseq_mmt.databin.stored.linker_settings import LinkerSettings
from fairseq_mmt.text.codec import TextForm
from fairseq_mmt.text.moses import unescape
from fairseq_mmt.text.pretrained import PRETRAINED_FOLDER, TERMS_SUFFIX
from fairseq_mmt.vision.identity import NetworkIdentity

CONFIG = "config.json"
CCA = "cca.safetensors"
SUBWORDS = "subwords.model"
USUAL_LABELS = "usual_labels.json"


class VectorsFile(Record):
    file: str
    name: str
    fingerprint: str | None = None


class Member(Record):
    """One model of an ensemble."""

    arch: str
    model: dict[str, JsonValue]  # the fields of the architecture's own config


def member_files(number: int) -> tuple[str, str]:
    """The names of a member's weights and of its pretrained folder. The first has no number."""
    return f"model{number or ''}.safetensors", f"{PRETRAINED_FOLDER}{number or ''}"


class ExportConfig(TextForm, StoredRecord):
    VERSION = 2
    FIX = "Export the model again."

    arch: str
    model: dict[str, JsonValue]
    others: list[Member] = Field(default_factory=list)
    search: dict[str, bool | int | float]
    vectors: dict[str, VectorsFile]  # of the "model", and of the "linker"
    cca: list[str]
    feature_networks: dict[str, NetworkIdentity] = Field(alias="backbones")  # by kind
    linker: LinkerSettings | None
    unordered_weights: dict[str, str | None] = Field(default_factory=dict)  # by kind
    files: dict[str, str]  # each one's fingerprint

    @property
    def members(self) -> list[Member]:
        return [Member(arch=self.arch, model=self.model), *self.others]

    @classmethod
    def upgraded(cls, stored: dict[str, Any]) -> object:
        return stored | {"model": stored["model"] | {"equations": 1}}


def read_config(folder: Path) -> ExportConfig:
    path = folder / CONFIG
    if not path.is_file():
        raise InputError(
            f"{folder} is no exported model: it has no {CONFIG}. Make one with: "
            "fairseq-mmt export DATA_BIN CHECKPOINT --output DIR"
        )
    config = ExportConfig.read(path)
    if any(member_files(at)[0] not in config.files for at in range(len(config.members))):
        raise InputError(f"{path} is damaged: it lists no weights. Export the model again.")
    for name, expected in config.files.items():
        file = folder.joinpath(*(part for part in name.split("/")[-2:] if part != ".."))
        check_is_no_output(file)
        if not contents_match(file, expected):
            raise InputError(f"{file} is missing or changed. Copy or export the model again.")
    return config


def takes_terms(folder: Path) -> bool:
    """Whether it is one fine-tuned explicit_terms model, which the ready translator can run."""
    if not (folder / PRETRAINED_FOLDER).is_dir() or not (folder / CONFIG).is_file():
        return False
    config = ExportConfig.read(folder / CONFIG)
    return config.arch.endswith(TERMS_SUFFIX) and not config.others


def write_word_table(folder: Path, name: str, words: Sequence[str], table: np.ndarray) -> None:
    write_text(folder / f"{name}.json", json.dumps(words, ensure_ascii=False))
    (folder / f"{name}.safetensors").write_bytes(save({"vectors": table.astype(np.float16)}))


class WordTable:
    """Unit vectors by word. A word that is not there gets zeros."""

    def __init__(self, folder: Path, name: str) -> None:
        words = json.loads((folder / f"{name}.json").read_bytes())
        self._rows = {word: row for row, word in enumerate(words)}
        self._table = load_file(folder / f"{name}.safetensors")["vectors"]
        self.size = self._table.shape[1]

    def __call__(self, word: str) -> np.ndarray:
        row = self._rows.get(unescape(word))
        return (
            np.zeros(self.size, np.float32) if row is None else self._table[row].astype(np.float32)
        )
