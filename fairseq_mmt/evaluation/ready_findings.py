"""The ready translator on a split of a data-bin, as one more system."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

import fairseq_mmt
from fairseq_mmt.corpus.databin import DataBin
from fairseq_mmt.corpus.links import HUMAN
from fairseq_mmt.corpus.splits import StoredSplit
from fairseq_mmt.evaluation.probes.ready_contrastive import score_pairs
from fairseq_mmt.evaluation.report.findings import Findings
from fairseq_mmt.metrics.test_set import TestSet
from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.support.files import file_state
from fairseq_mmt.support.origins import sizes_and_ages_of
from fairseq_mmt.translator.ready.settings import ReadySettings
from fairseq_mmt.translator.requests import Request
from fairseq_mmt.translator.translator import Translator
from fairseq_mmt.vision.folders import PhotoFolders


class ReadyRow:
    def __init__(
        self,
        databin: DataBin,
        split: str,
        pair: tuple[str, str],
        options: Mapping[str, Any],
        subset: Path | None,
    ) -> None:
        if pair != databin.langs:
            raise InputError(f"{databin.path} is of {'-'.join(databin.langs)}. Name that pair.")
        self._databin, self._text, self._options = databin, StoredSplit(databin, split), options
        self._settings = ReadySettings.of(pair, options)
        self._positions = TestSet.of_split(databin, split).positions(subset)
        self._photos = PhotoFolders.of(databin, [], required=False).of_split(databin, split)

    def identity(self) -> object:
        settings = {name: str(value) for name, value in asdict(self._settings).items()}
        files = [file_state(Path(value).resolve()) for value in settings.values() if "/" in value]
        return settings, files, sizes_and_ages_of(self._photos.values()), fairseq_mmt.__version__

    def findings(self) -> Findings:
        text, codec = self._text, self._databin.codec
        if text.raw("source") is None and codec.tokenizer != "none":
            warn(
                f"{text.split} is stored in lower case, which costs the ready translator some "
                "quality. Add it again under another name with add-split, which keeps the raw text"
            )
        sources = text.raw("source") or [codec.source.text(each.split()) for each in text.sources]
        photos = [*map(self._photos.get, text.images)]
        requests = [Request(sources[at], photos[at]) for at in self._positions]
        found = Translator.load("-".join(self._databin.langs), **self._options).translate_all(
            requests
        )
        progress = tqdm(
            found, f"translating {text.split}", len(requests), leave=False, disable=None
        )
        outputs = [" ".join(codec.target.words(each.text)) for each in progress]
        findings = Findings(link_set=HUMAN, outputs=outputs)
        if self._databin.split_entry(text.split).has_contrasts:
            right, wrong = (
                text.raw(name) or [codec.target.text(each.split()) for each in lines]
                for name, lines in (("reference", text.references), ("contrast", text.contrasts))
            )
            whole = text.whole_pairs()
            items = [
                (sources[at], right[at], wrong[at], photos[at])
                for at in self._positions
                if whole[at]
            ]
            findings.contrastive = score_pairs(self._settings, items)
        return findings
