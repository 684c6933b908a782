"""Refuses flags and data that would train or translate, but not as the user means."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from fairseq.data import Dictionary
from torch import Tensor

from fairseq_mmt.common.errors import InputError, first_few, warn
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind
from fairseq_mmt.databin.stored.input_arrays import TERMS, SplitTables
from fairseq_mmt.databin.stored.links import NO_LABEL, serving_links
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from fairseq_mmt.databin.stored.splits import StoredSplit, warn_if_mostly_unknown
from fairseq_mmt.models.base import MultimodalModel
from fairseq_mmt.models.inputs import Input
from fairseq_mmt.tasks.config import MultimodalTranslationConfig

logger = logging.getLogger(__name__)
_SAMPLED_SENTENCES = 500
_GET_LINKS = "Give prepare --entities, or give prepare or attach regions and tokens in the .jsonl."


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
            "--grounding-weight, or use an architecture that ends in _sup_coattention."
        )
    if not tables.links().links["content"].any():
        raise InputError(
            f"the grounding loss needs links, and {tables.split} of {tables.databin.path} has no "
            f"link at all. {_GET_LINKS}"
        )


def tell_of_no_supervision(model: MultimodalModel) -> None:
    """Tells the user that grounded_cross_entropy has no grounding loss with this model."""
    if model.method_class.scores_regions:
        warn(
            f"{model.arch} is trained with NO grounding loss. For that loss, pass "
            f"--grounding-weight 1, or use {model.backbone}_sup_coattention. To train without "
            "it and without this warning, pass --grounding-weight 0"
        )
    else:
        logger.info(f"{model.arch} does not score regions, so it has no grounding loss")


def check_attached(databin: DataBin, split: str, is_training: bool) -> None:
    """Refuses, or outside training warns of, a split that ``attach`` was given no pictures for."""
    if databin.split_entry(split).attached and not any(StoredSplit(databin, split).images):
        lack = f"{split} of {databin.path} has no pictures. Run: {databin.attach_command(split)}"
        if is_training:
            raise InputError(lack)
        warn(lack)


def check_links(inputs: Mapping[Input, SplitTables], is_train: bool) -> None:
    """Refuses training data that lacks the links it needs. A test set gets only a warning."""
    for input_, tables in inputs.items():
        if not is_train and tables.trained_links not in (None, tables.link_set):
            logger.info(f'{tables.split} is read with its links "{tables.link_set}"')
        if not input_.needs_links:
            kind = FeatureKind(input_.needs[0], tables.link_set)
            if input_.reads and not is_train and not kind.can_exist(tables.databin, [tables.split]):
                lack = "boxes" if input_.sees_links else "pictures"
                logger.warning(f"{tables.split} has no {lack}. It is translated WITHOUT pictures.")
            continue
        links = tables.links().links
        labelled = input_.reads == "labels"
        if (links["label"] != NO_LABEL if labelled else links["head"]).any():
            continue
        lack = (
            f"{tables.needed_by} needs links{' with labels' if labelled else ''}, and "
            f"{tables.split} of {tables.databin.path} has none."
        )
        if is_train:
            other = serving_links(tables.databin, tables.link_set, [tables.split])
            fix = _GET_LINKS if other == tables.link_set else f"Pass --link-set {other}."
            raise InputError(f"{lack} {fix}")
        logger.warning(f"{lack} It is translated WITHOUT its pictures.")


def check_ensemble(models: Sequence[MultimodalModel]) -> None:
    """Refuses models of which only some read terms, since they share their source tokens."""
    taking = {m.arch: any(TERMS in input_.needs for input_ in m.inputs.values()) for m in models}
    if len({*taking.values()}) > 1:
        raise InputError(
            f"{' and '.join(taking)} cannot form an ensemble, as only some of them read terms."
        )


def check_known_words(name: str, sentences: Sequence[Tensor], words: Dictionary) -> None:
    """Warns if most words are not in the dictionary, judging by a sample of the sentences."""
    step = max(1, len(sentences) // _SAMPLED_SENTENCES)
    sample = [sentences[at][:-1] for at in range(0, len(sentences), step)]
    if len(tokens := torch.cat(sample)):
        warn_if_mostly_unknown(name, float((tokens == words.unk()).float().mean()))


def check_lengths(too_long: Sequence[int], remaining: int, limits: object, may_skip: bool) -> None:
    if not len(too_long):
        return
    problem = (
        f"{len(too_long):,} sentences (from 0: {first_few(sorted(too_long))}) have more tokens "
        f"than the limit of {limits}, which is the model's own or --max-tokens"
    )
    if not (may_skip and remaining):
        skip = ", or pass --skip-invalid-size-inputs-valid-test" if remaining else ""
        raise InputError(f"{problem}. Raise that or split them{skip}.")
    logger.warning(f"{problem}. They are skipped.")


def warn_of_replaced_photographs(databin: DataBin, split: str) -> None:
    """Warns of photographs that changed after extraction. Folders that are absent are skipped."""
    folders = [path for name in databin.manifest.image_folders if (path := Path(name)).is_dir()]
    try:
        SplitPhotos(folders).require_unchanged(databin, split)
    except InputError as error:
        warn(str(error))
