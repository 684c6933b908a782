"""The files of an exported model, written and read. docs/formats.md describes them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from fairseq_mmt.support.errors import InputError
from fairseq_mmt.support.files import file_fingerprint, write_text
from fairseq_mmt.support.versions import read_versioned
from fairseq_mmt.text.moses import unescape

EXPORT_VERSION = 1
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
CCA = "cca.safetensors"
SUBWORDS = "subwords.model"
USUAL_LABELS = "usual_labels.json"


def write_config(folder: Path, config: Mapping[str, Any]) -> None:
    """Last of all, since it lists the other files' hashes."""
    files = {path.name: file_fingerprint(path) for path in sorted(folder.iterdir())}
    record = {"format_version": EXPORT_VERSION, **config, "files": files}
    write_text(folder / CONFIG, json.dumps(record, indent=1, ensure_ascii=False) + "\n")


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    if not path.is_file():
        raise InputError(
            f"{folder} is no exported model: it has no {CONFIG}. Make one with: "
            "fairseq-mmt export DATA_BIN CHECKPOINT --output DIR"
        )
    config = read_versioned(path, EXPORT_VERSION)
    if not isinstance(config.get("files"), dict) or WEIGHTS not in config["files"]:
        raise InputError(f"{path} is damaged: it lists no weights. Export the model again.")
    for name, expected in config["files"].items():
        file = folder / Path(name).name
        if not file.is_file() or file_fingerprint(file) != expected:
            raise InputError(f"{file} is missing or changed. Copy or export the model again.")
    return config


def write_word_table(folder: Path, name: str, words: Sequence[str], table: np.ndarray) -> None:
    write_text(folder / f"{name}.json", json.dumps(words, ensure_ascii=False))
    save_file({"vectors": table.astype(np.float16)}, folder / f"{name}.safetensors")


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
