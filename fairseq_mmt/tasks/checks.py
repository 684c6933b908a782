"""Refuses flags and data that would train or translate, but not as the user means."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from fairseq_mmt.corpus.databin import DataBin
from fairseq_mmt.corpus.links import NO_LABEL
from fairseq_mmt.corpus.tables import SplitTables
from fairseq_mmt.models.inputs import Input
from fairseq_mmt.support.errors import InputError, warn
from fairseq_mmt.tasks.config import MultimodalTranslationConfig
from fairseq_mmt.vision.folders import PhotoFolders

logger = logging.getLogger(__name__)
_GET_LINKS = "Run fairseq-mmt prepare with --entities, or with regions and tokens in the .jsonl."


def check_flags(cfg: MultimodalTranslationConfig) -> None:
    unsupported = {
        "--left-pad-source": cfg.left_pad_source,
        "--left-pad-target": cfg.left_pad_target,
        "--truncate-source": cfg.truncate_source,
        "--num-batch-buckets": cfg.num_batch_buckets > 0,
        "--upsample-primary": cfg.upsample_primary not in (-1, 1),
        "--load-alignments": cfg.load_alignments,
        "--dataset-impl": cfg.dataset_impl is not None and str(cfg.dataset_impl) != "mmap",
    }
    for flag, is_given in unsupported.items():
        if is_given:
            raise InputError(
                f"multimodal_translation does not support {flag}: links and pictures are stored "
                "by sentence and word. Leave the flag out."
            )
    if not (0 <= cfg.head_dropout <= 1 and 0 <= cfg.picture_dropout <= 1):
        raise InputError("--head-dropout and --picture-dropout must be from 0 to 1.")
    if os.pathsep in cfg.data:
        raise InputError(f"{cfg.data} names several data-bins. Prepare the corpus as one.")
    if str(cfg.autocast) == "bf16" and (cfg.fp16 or cfg.amp):
        raise InputError("--autocast bf16 cannot be joined with --fp16 or --amp. Choose one.")


def adopt_languages(cfg: MultimodalTranslationConfig, databin: DataBin) -> None:
    pair = databin.source_lang, databin.target_lang
    if cfg.source_lang not in (None, pair[0]) or cfg.target_lang not in (None, pair[1]):
        raise InputError(
            f"{databin.path} translates {pair[0]} to {pair[1]}, and its links are on the "
            f"{pair[0]} words. Leave out -s and -t, or prepare another data-bin."
        )
    cfg.source_lang, cfg.target_lang = pair
    for lang in pair:
        databin.checked(f"dict.{lang}.txt")


def check_supervision(tables: SplitTables, scores_regions: bool) -> None:
    if not scores_regions:
        raise InputError(
            f"{tables.needed_by} does not score regions, so it has no grounding loss. Leave out "
            "--grounding-weight, or use an architecture that ends in _coattention."
        )
    if not tables.links().links["content"].any():
        raise InputError(
            f"--grounding-weight needs links, and {tables.split} of {tables.databin.path} has no "
            f"link at all. {_GET_LINKS}"
        )


def check_links(inputs: Mapping[Input, SplitTables], is_train: bool) -> None:
    """A test set without links still translates, as every sentence without a region does."""
    for each, tables in inputs.items():
        if not each.needs_links:
            continue
        links = tables.links().links
        labelled = each.reads == "labels"
        if (links["label"] != NO_LABEL if labelled else links["head"]).any():
            continue
        lack = (
            f"{tables.needed_by} needs links{' with labels' if labelled else ''}, and "
            f"{tables.split} of {tables.databin.path} has none."
        )
        if is_train:
            raise InputError(f"{lack} {_GET_LINKS}")
        logger.warning(f"{lack} It is translated WITHOUT its pictures.")


def warn_of_replaced_photographs(databin: DataBin, split: str) -> None:
    """Training needs no photograph, so it may well run where there are none."""
    folders = [path for each in databin.manifest.image_folders if (path := Path(each)).is_dir()]
    try:
        PhotoFolders(folders).require_unchanged(databin, split)
    except InputError as error:
        warn(str(error))
