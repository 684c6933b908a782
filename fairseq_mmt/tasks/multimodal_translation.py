"""The task: it loads whatever the models declare, and names none of them."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.criterions import FairseqCriterion
from fairseq.data import Dictionary, FairseqDataset, LanguagePairDataset
from fairseq.data.iterators import EpochBatchIterator
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.tasks import FairseqTask, register_task
from fairseq.tasks.translation import TranslationTask
from omegaconf import DictConfig, OmegaConf, open_dict
from torch import Tensor, nn

from fairseq_mmt.common.allocator import keep_few_compiled_products, reuse_freed_memory
from fairseq_mmt.common.checkpoints import mend_cut_copies
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.precision import autocast
from fairseq_mmt.common.workarounds import BATCH_SIZE_MULTIPLE, calling_command
from fairseq_mmt.criterions.grounded_cross_entropy import GroundedCrossEntropy
from fairseq_mmt.criterions.logging_means import BITS, Logs, log_mean
from fairseq_mmt.criterions.method_loss import Criterion, counting_method_loss
from fairseq_mmt.data.hiding import HiddenWords, Hiding
from fairseq_mmt.data.multimodal_dataset import MultimodalDataset
from fairseq_mmt.data.token_files import load_token_files
from fairseq_mmt.databin.stored.databin import DataBin, is_databin
from fairseq_mmt.databin.stored.input_arrays import SplitTables
from fairseq_mmt.databin.stored.links import HUMAN, serving_links
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.databin.stored.terms import REFERENCES, SENSES
from fairseq_mmt.kernels.generator import speed_up
from fairseq_mmt.models.base import MultimodalModel, input_sizes
from fairseq_mmt.models.inputs import Batch, HeadLinks, Input
from fairseq_mmt.tasks import checks, command_flags
from fairseq_mmt.tasks.config import MultimodalTranslationConfig
from fairseq_mmt.tasks.fit import Fit, check_split, feature_networks, made_with
from fairseq_mmt.tasks.plain_text import PlainText
from fairseq_mmt.tasks.printed_bleu import PrintedBleu
from fairseq_mmt.tasks.reference_scorer import SoftAligningScorer
from fairseq_mmt.tasks.validation import Validation


@register_task("multimodal_translation", dataclass=MultimodalTranslationConfig)
class MultimodalTranslationTask(TranslationTask):
    loads_pictures = True
    cfg: MultimodalTranslationConfig

    @classmethod
    def setup_task(cls, cfg: MultimodalTranslationConfig, **kwargs: object) -> FairseqTask:
        checks.check_flags(cfg)
        if calling_command():
            reuse_freed_memory()
            command_flags.check()
        path = Path(cfg.data)
        if is_databin(path):
            checks.adopt_languages(cfg, DataBin.open(path))
        elif not any(path.glob("dict.*.txt")):
            raise InputError(
                f"{path} is no data-bin. Run fairseq-preprocess or fairseq-mmt prepare."
            )
        return super().setup_task(cfg, **kwargs)

    def __init__(
        self, cfg: MultimodalTranslationConfig, src_dict: Dictionary, tgt_dict: Dictionary
    ) -> None:
        super().__init__(cfg, src_dict, tgt_dict)
        path = Path(cfg.data)
        # A data-bin of fairseq-preprocess serves a text-only model.
        self._databin = DataBin.open(path) if is_databin(path) else None
        self._models: list[MultimodalModel] = []  # several for an ensemble
        self._sizes: dict[str, int] = {}  # of each table that they read
        self._link_set: str | None = cfg.link_set
        self._is_training = False
        self._training_batch: Batch | None = None
        self._grounding_weight = 0.0
        self._printed_bleu: PrintedBleu | None = None
        self._validation = Validation(cfg, self, self._databin)

    def tables(self, needed_by: str, split: str = "train", reads: bool = True) -> SplitTables:
        """A split's tables. If a trained model ``reads`` links, any set serves, unless named."""
        databin = self._databin or DataBin.open(Path(self.cfg.data))
        trained = self._link_set or HUMAN
        if self._is_training:
            # Validation gets no term, so that its references have no say in its translations.
            kind = REFERENCES if split == self.cfg.train_subset else None
            return SplitTables(databin, trained, needed_by, split, term_kind=kind)
        link_set = trained
        if reads and not self.cfg.link_set:
            splits = [split] if split in databin.splits else databin.splits
            link_set = serving_links(databin, trained, splits)
        kind = {"senses": SENSES, "oracle": REFERENCES}.get(str(self.cfg.terms))
        return SplitTables(databin, link_set, needed_by, split, trained, self._sizes, kind)

    def build_model(self, cfg: DictConfig, from_checkpoint: bool = False) -> MultimodalModel:
        model_class = ARCH_MODEL_REGISTRY[cfg._name]
        if not issubclass(model_class, MultimodalModel):
            raise InputError(
                f"{cfg._name} is a text model of fairseq's. For pictures, use --arch "
                "mmt_transformer or mmt_gru with a system's suffix, like mmt_gru_sup_coattention. "
                "For this one, use --task translation."
            )
        self._is_training = not from_checkpoint
        if self._is_training and calling_command() and model_class.backbone == "mmt_transformer":
            keep_few_compiled_products()
        _add_defaults(cfg, model_class.config_class)
        if self._databin and not from_checkpoint:
            model_class.method_class.fit_config(cfg, self.tables(cfg._name))
        inputs = model_class.method_class.inputs(cfg)
        if from_checkpoint:
            self._link_set = self._link_set or cfg.trained_link_set
        else:
            inputs = inputs | model_class.method_class.training_inputs(cfg)
            sizes = {
                name: self.tables(cfg._name).size(input_.needs[0])
                for name, input_ in inputs.items()
            }
            cfg.input_sizes, cfg.trained_link_set = json.dumps(sizes), self._link_set or HUMAN
        for name, input_ in inputs.items():
            self._sizes.setdefault(input_.needs[0], input_sizes(cfg)[name])
        codec = self._databin.codec if self._databin else None
        model_class.fit_config(cfg, codec)
        model = FairseqTask.build_model(self, cfg, from_checkpoint)
        model.codec = codec
        if self._is_training and self.cfg.finetune_from_model:  # fairseq resumes if it can
            model.is_finetuned = not Path(self.cfg.save_dir, "checkpoint_last.pt").exists()
        model.made_with |= {
            "source dictionary": fingerprint(self.src_dict.symbols),
            "target dictionary": fingerprint(self.tgt_dict.symbols),
        }
        resumes = self._is_training and not model.is_finetuned
        model.check_fit = Fit(self._databin, HUMAN, resumes)
        for input_ in inputs.values():
            tables = self.tables(model.arch, reads=input_.sees_links)
            model.made_with |= made_with(tables, input_, from_checkpoint)
            model.feature_networks |= feature_networks(tables, input_)
            if "regions" in input_.needs:
                model.check_fit = Fit(self._databin, tables.link_set, resumes)
        self._models.append(model)
        checks.check_ensemble(self._models)
        return model

    def _inputs(self, is_train: bool = False) -> dict[Input, str]:
        """What the models need of a split: each input, with a model that reads it."""
        return {
            input_: model.arch
            for model in self._models
            for declared in (model.inputs, model.encoder.training_inputs if is_train else {})
            for input_ in declared.values()
        }

    def build_criterion(self, *args: object, **kwargs: object) -> FairseqCriterion:
        """fairseq calls this only to train or to validate, and after it has built the model."""
        criterion = super().build_criterion(*args, **kwargs)
        self._validation.start()
        if self._is_training and calling_command():
            mend_cut_copies(Path(self.cfg.save_dir))
        for model in self._models:
            self._set_grounding_weight(model, criterion)
        return criterion

    def _set_grounding_weight(self, model: MultimodalModel, criterion: FairseqCriterion) -> None:
        """Takes --grounding-weight from the criterion or the model, or else the method's own."""
        flagged = getattr(criterion, "grounding_weight", None)
        flagged = model.given_grounding_weight if flagged is None else flagged
        weight = model.method_class.usual_grounding_weight if flagged is None else flagged
        if not weight >= 0:
            raise InputError(f"--grounding-weight must be at least 0, but is {weight}.")
        self._grounding_weight = weight
        if is_ours := isinstance(criterion, GroundedCrossEntropy):
            criterion.grounding_weight = weight
        if self._is_training and weight:
            tables = self.tables(model.arch, self.cfg.train_subset)
            checks.check_supervision(tables, model.method_class.scores_regions)
        elif self._is_training and is_ours and flagged is None:
            checks.tell_of_no_supervision(model)

    def load_dataset(self, split: str, epoch: int = 1, combine: bool = False, **_: object) -> None:
        is_train = self._is_training and split == self.cfg.train_subset
        text = load_token_files(self.cfg, self._databin, split, self.src_dict, self.tgt_dict)
        if text.tgt is None and self._is_training:
            raise InputError(
                f"{split} of {self.cfg.data} has no {self.cfg.target_lang} side, so it cannot be "
                "trained or validated on. Choose another --train-subset or --valid-subset."
            )
        text.shuffle = is_train
        inputs = {
            input_: self.tables(arch, split, input_.sees_links)
            for input_, arch in self._inputs(is_train).items()
        }
        if self._databin and any(input_.reads for input_ in inputs):
            checks.check_attached(self._databin, split, self._is_training)
            checks.warn_of_replaced_photographs(self._databin, split)
        checks.check_links(inputs, is_train)
        checks.check_known_words(split, text.src, self.src_dict)
        for model in self._models:
            check_split(model, inputs)
        methods = [model.method_class for model in self._models]
        hiding = self._hiding(split, is_train)
        if self._databin:
            self._printed_bleu = PrintedBleu.installed(self._databin, split, self.tgt_dict)
        references = None
        if self._validation.is_on and self._databin and text.tgt is not None and not is_train:
            references = StoredSplit(self._databin, split).references
        self.datasets[split] = MultimodalDataset(
            text,
            self.tables(self.cfg._name, split) if self._databin else None,
            inputs,
            hiding,
            with_links=any(method.scores_regions for method in methods),
            references=references,
            seed=self.cfg.seed if is_train else None,
            with_true_words=is_train and any(method.learns_from_true_words for method in methods),
        )

    def _hiding(self, split: str, is_train: bool) -> Hiding:
        cfg = self.cfg
        rates = (cfg.head_dropout, cfg.picture_dropout) if is_train else (0, 0)
        if not (cfg.hide_words or any(rates)):
            return Hiding()
        tables = self.tables("hiding head words", split)
        if is_train and (cfg.head_dropout or cfg.hide_words == "heads"):
            checks.check_links({HeadLinks(): tables}, is_train)
        always = HiddenWords(cfg.hide_words, tables.databin.spellings) if cfg.hide_words else None
        return Hiding(always, *rates)

    def begin_epoch(self, epoch: int, model: nn.Module) -> None:
        if callable(stopping := (calling_command() or {}).get("should_stop_early")):
            _unwrapped(model).patience.follow(stopping)

    def has_sharded_data(self, split: str) -> bool:
        return False

    def build_dataset_for_inference(
        self, src_tokens: list[Tensor], src_lengths: list[int], constraints: Tensor | None = None
    ) -> LanguagePairDataset:
        if arch := next(iter(self._inputs().values()), None):
            raise InputError(
                f"{arch} needs more than the words, and fairseq-interactive passes on nothing "
                "else. Use fairseq-mmt export, then fairseq-mmt translate."
            )
        checks.check_known_words("the input", src_tokens, self.src_dict)
        return LanguagePairDataset(
            src_tokens,
            src_lengths,
            self.src_dict,
            tgt_dict=self.tgt_dict,
            left_pad_source=False,
            shuffle=False,
            constraints=constraints,
        )

    def build_generator(
        self, models: Sequence[nn.Module], args: object, *others: object, **kwargs: object
    ) -> object:
        is_aligned = getattr(args, "print_alignment", None)
        if is_aligned and any(model.backbone == "mmt_pretrained" for model in self._models):
            raise InputError("mmt_pretrained reports no attention. Leave out --print-alignment.")
        if getattr(args, "constraints", None):
            command_flags.check_constraints(next(iter(self._inputs().values()), None))
        if is_aligned == "soft" and getattr(args, "score_reference", False):
            return SoftAligningScorer(self.tgt_dict)
        generator = super().build_generator(models, args, *others, **kwargs)
        if isinstance(getattr(generator, "lm_model", None), MultimodalModel):
            raise InputError("--lm-path takes a language model. For an ensemble, pass --path A:B.")
        return speed_up(generator, self.cfg.quick and not self._is_training)

    def build_bpe(self, args: object) -> object:
        from_flag = super().build_bpe(args)
        return from_flag or (PlainText.of(self._databin.codec) if self._databin else None)

    def get_batch_iterator(self, *args: object, **kwargs: Any) -> EpochBatchIterator:
        kwargs["required_batch_size_multiple"] = BATCH_SIZE_MULTIPLE
        return super().get_batch_iterator(*args, **command_flags.for_batches(kwargs))

    def filter_indices_by_size(
        self,
        indices: np.ndarray,
        dataset: FairseqDataset,
        max_positions: object = None,
        ignore_invalid_inputs: bool = False,
    ) -> np.ndarray:
        fitting, too_long = dataset.filter_indices_by_size(indices, max_positions)
        checks.check_lengths(too_long, len(fitting), max_positions, ignore_invalid_inputs)
        return fitting

    def _autocast(self, model: nn.Module) -> AbstractContextManager[object]:
        # fairseq's own half precision takes the place of "auto".
        choice = "off" if self.cfg.fp16 or self.cfg.amp else str(self.cfg.autocast)
        return autocast(choice, next(model.parameters()).device)

    def _with_all_losses(self, criterion: FairseqCriterion, model: nn.Module) -> Criterion:
        return counting_method_loss(criterion, _unwrapped(model).encoder, self._grounding_weight)

    def train_step(
        self,
        sample: Batch,
        model: nn.Module,
        criterion: FairseqCriterion,
        optimizer: object,
        update_num: int,
        ignore_grad: bool = False,
    ) -> tuple:
        # An idle worker may be handed a batch of the validation set, which lacks training's inputs.
        if ignore_grad and self._training_batch:
            sample = self._training_batch
        self._training_batch = sample

        def forward_only(model: nn.Module, sample: Batch) -> tuple:
            with self._autocast(model):
                return self._with_all_losses(criterion, model)(model, sample)

        return super().train_step(sample, model, forward_only, optimizer, update_num, ignore_grad)

    def valid_step(self, sample: Batch, model: nn.Module, criterion: FairseqCriterion) -> tuple:
        if sample["target"] is None:
            raise InputError(f"this split has no {self.cfg.target_lang} side to validate on.")
        counting = self._with_all_losses(criterion, model)
        with self._autocast(model):
            loss, sample_size, log = FairseqTask.valid_step(self, sample, model, counting)
        return loss, sample_size, log | self._validation.statistics(_unwrapped(model), sample)

    def reduce_metrics(self, logging_outputs: Logs, criterion: FairseqCriterion) -> None:
        FairseqTask.reduce_metrics(self, logging_outputs, criterion)
        log_mean(logging_outputs, "grounding_loss", "grounded_words", BITS)
        log_mean(logging_outputs, "grounding_accuracy", "heads", 100, key="grounding_hits")
        log_mean(logging_outputs, "method_loss", "method_size", BITS)
        self._validation.log(logging_outputs)

    def inference_step(
        self, generator: object, models: Sequence[nn.Module], sample: Batch, **kwargs: object
    ) -> list:
        with self._autocast(models[0]):
            hypotheses = super().inference_step(generator, models, sample, **kwargs)
        if self._printed_bleu:
            self._printed_bleu.add_batch(sample, hypotheses)
        return hypotheses


def _add_defaults(cfg: DictConfig, config_class: type) -> None:
    """Fills in fields that Hydra's config or an old checkpoint's lacks."""
    defaults = OmegaConf.to_container(OmegaConf.structured(config_class), enum_to_str=True)
    assert isinstance(defaults, dict)
    with open_dict(cfg):
        for name, value in defaults.items():
            if name not in cfg.keys():  # noqa: SIM118, as "in cfg" is false of a missing value
                cfg[name] = value


def _unwrapped(model: nn.Module) -> MultimodalModel:
    """Our model, without the modules that distributed training puts around it."""
    return next(module for module in model.modules() if isinstance(module, MultimodalModel))
