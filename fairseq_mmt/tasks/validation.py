"""Scores translations of the validation set, as statistics that add up over batches and workers."""

import json
import logging
from argparse import Namespace
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from fairseq import utils
from fairseq.data import data_utils, encoders
from fairseq.logging import metrics
from fairseq.logging.meters import MetersDict
from fairseq.tasks import FairseqTask

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.criterions.logging_means import Logs
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.models.base import MultimodalModel
from fairseq_mmt.models.inputs import Batch
from fairseq_mmt.tasks.config import MultimodalTranslationConfig
from fairseq_mmt.text.meteor import Meteor
from fairseq_mmt.text.metrics import Bleu, Metric

logger = logging.getLogger(__name__)


def _json_flag(text: str | None, flag: str) -> dict[str, object]:
    try:
        return dict(json.loads(text or "{}"))
    except (ValueError, TypeError):
        raise InputError(f"""{flag} must be JSON like '{{"beam": 6}}', but is {text}.""") from None


class Validation:
    """BLEU and Meteor. Unlike fairseq's, on the true references, and with no unsafe log entry."""

    def __init__(
        self, cfg: MultimodalTranslationConfig, task: FairseqTask, databin: DataBin | None
    ) -> None:
        self._cfg = cfg
        self._task = task
        self._codec = databin.codec if databin else None
        self.is_on = cfg.eval_bleu or cfg.eval_meteor
        self._search = Namespace(**_json_flag(cfg.eval_bleu_args, "--eval-bleu-args"))
        detokenizer = _json_flag(cfg.eval_bleu_detok_args, "--eval-bleu-detok-args")
        self._detokenizer = Namespace(tokenizer=cfg.eval_bleu_detok, **detokenizer)

    @cached_property
    def _metrics(self) -> list[Metric]:
        is_tokenized = self._cfg.eval_tokenized_bleu or self._cfg.eval_bleu_detok == "space"
        wanted: list[Metric] = []
        if self._cfg.eval_bleu:
            wanted.append(Bleu("none" if is_tokenized else "13a"))
        if self._cfg.eval_meteor:
            wanted.append(Meteor(self._cfg.target_lang, self._cfg.meteor_jar))
        return wanted

    def start(self) -> None:
        """Finds a missing Java or jar now, and not after the first epoch."""
        self._metrics  # noqa: B018

    @cached_property
    def _detokenize(self) -> Callable[[str], str]:
        return encoders.build_tokenizer(self._detokenizer).decode

    def statistics(self, model: MultimodalModel, sample: Batch) -> dict[str, float]:
        if not self.is_on:
            return {}
        task, words = self._task, self._task.target_dictionary
        generator = task.build_generator([model], self._search)
        searched = task.inference_step(generator, [model], sample)
        outputs = [words.string(hypotheses[0]["tokens"].cpu()) for hypotheses in searched]
        references = sample.get("references") or [
            words.string(utils.strip_pad(target, words.pad()).cpu(), escape_unk=True)
            for target in sample["target"]
        ]
        outputs, references = (
            [self._plain(line) for line in lines] for lines in (outputs, references)
        )
        if self._cfg.eval_bleu_print_samples:
            logger.info(f"example hypothesis: {outputs[0]}\nexample reference: {references[0]}")
        return {
            f"_{metric.name}_{number}": total
            for metric in self._metrics
            for number, total in enumerate(metric.statistics(outputs, [references]).sum(0).tolist())
        }

    def _plain(self, line: str) -> str:
        if self._codec and not self._cfg.eval_bleu_remove_bpe:
            return self._detokenize(" ".join(self._codec.words_of_pieces(line.split())))
        return self._detokenize(data_utils.post_process(line, self._cfg.eval_bleu_remove_bpe))

    def log(self, logging_outputs: Logs) -> None:
        logged = logging_outputs[0] if logging_outputs else {}
        for metric in self._metrics:
            if keys := [key for key in logged if key.startswith(f"_{metric.name}_")]:
                for key in keys:
                    metrics.log_scalar(key, float(sum(log[key] for log in logging_outputs)))
                metrics.log_derived(metric.name, partial(_score, metric, keys))


def _score(metric: Metric, keys: list[str], meters: MetersDict) -> float:
    return round(metric.score(np.array([meters[key].sum for key in keys])), 2)
