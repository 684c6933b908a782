"""The BLEU at the end of fairseq-generate's log, where fairseq's own would count pieces."""

from collections.abc import Sequence
from types import SimpleNamespace

from fairseq.data import Dictionary
from sacrebleu.metrics.bleu import BLEU, BLEUScore

from fairseq_mmt.common.workarounds import calling_command, command_config, command_name
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.models.inputs import Batch


class PrintedBleu:
    """Replaces fairseq's scorer, and gives the figure of ``fairseq-mmt score``."""

    def __init__(self, databin: DataBin, split: str, words: Dictionary) -> None:
        self._codec, self._words = databin.codec, words
        self._references = StoredSplit(databin, split).references
        self._outputs: dict[int, str] = {}

    @classmethod
    def installed(cls, databin: DataBin, split: str, words: Dictionary) -> "PrintedBleu | None":
        """Hands the command a scorer, unless fairseq's is right already or the user chose one."""
        command, cfg, manifest = calling_command(), command_config(), databin.manifest
        if command is None or cfg is None or command_name() != "generate":
            return None
        is_bleu = getattr(cfg.scoring, "_name", cfg.scoring) == "bleu"
        if not (is_bleu and (manifest.subwords or manifest.cased)):
            return None
        if not databin.split_entry(split).has_target:
            return None
        scorer, stock = cls(databin, split, words), command["scoring"]

        def build_once(*_: object) -> PrintedBleu:
            command["scoring"] = stock
            return scorer

        # The command asks no task for its scorer, and tells a scorer no sentence's number.
        command["scoring"] = SimpleNamespace(build_scorer=build_once)
        return scorer

    def add_batch(self, sample: Batch, hypotheses: Sequence[Sequence[dict]]) -> None:
        for number, (best, *_) in zip(sample["id"].tolist(), hypotheses, strict=True):
            pieces = self._words.string(best["tokens"].cpu()).split()
            self._outputs[number] = " ".join(self._codec.words_of_pieces(pieces))

    def add_string(self, reference: str, output: str) -> None:
        """Does nothing, since fairseq passes a reference that has lost its unknown words."""

    def _result(self) -> BLEUScore:
        references = [self._references[number] for number in self._outputs]
        return BLEU(tokenize="none", force=True).corpus_score(
            [*self._outputs.values()], [references]
        )

    def score(self) -> float:
        return self._result().score

    def result_string(self) -> str:
        """The score in fairseq's own layout, which users' scripts read."""
        bleu = self._result()
        precisions = "/".join(f"{precision:.1f}" for precision in bleu.precisions)
        lengths = f"ratio={bleu.ratio:.3f}, syslen={bleu.sys_len}, reflen={bleu.ref_len}"
        return f"BLEU4 = {bleu.score:.2f}, {precisions} (BP={bleu.bp:.3f}, {lengths})"
