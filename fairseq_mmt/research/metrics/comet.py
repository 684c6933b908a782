"""COMET (Rei et al. 2020), through the ``comet-score`` command of its own package.

That package needs older NumPy and transformers than ours, so it lives in another environment.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fairseq_mmt.common.downloads import announce
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import parse_json, read_text, write_lines

COMMAND_VARIABLE = "COMET_SCORE"


class Comet:
    def __init__(self, model: str, on_gpu: bool) -> None:
        """``model`` is a name on huggingface.co, or a ``.ckpt`` file."""
        name = os.environ.get(COMMAND_VARIABLE) or "comet-score"
        if not (command := shutil.which(name)):
            raise InputError(
                f"COMET needs the command {name}. In an environment of its own, run pip install "
                f'unbabel-comet "setuptools<81", and set {COMMAND_VARIABLE} to its comet-score.'
            )
        self.model = model
        self._words = [command, "--model", model, "--gpus", str(int(on_gpu)), "--only_system"]

    def scores(
        self, sources: Sequence[str], references: Sequence[str], runs: Sequence[Sequence[str]]
    ) -> list[list[float]]:
        """The score of each sentence of each run, times 100. The model is loaded once for all."""
        announce(f"Scoring with {self.model}")
        with tempfile.TemporaryDirectory() as folder:
            texts = {"sources": sources, "references": references}
            texts |= {f"run-{number}": run for number, run in enumerate(runs)}
            paths = [os.path.join(folder, name) for name in texts]
            for path, lines in zip(paths, texts.values(), strict=True):
                write_lines(Path(path), lines)
            result = Path(folder, "scores.json")
            files = ["-s", paths[0], "-r", paths[1], "-t", *paths[2:], "--to_json", str(result)]
            ended = subprocess.run(
                [*self._words, *files], capture_output=True, encoding="utf-8", errors="replace"
            )
            if ended.returncode or not result.exists():
                reason = (ended.stderr.strip() or "it gave no reason").splitlines()[-1][:300]
                raise InputError(
                    f"comet-score failed ({reason}). Check --comet-model, and the connection to "
                    "huggingface.co."
                )
            by_file = parse_json(read_text(result, composed=False), "the answer of comet-score")
        return [[100 * row["COMET"] for row in by_file[path]] for path in paths[2:]]
