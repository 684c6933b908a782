"""fairseq's beam search with less bookkeeping, and a compiled step that reads each logit little."""

from typing import Any

import torch
from fairseq.search import BeamSearch
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor

from fairseq_mmt.kernels.int8 import Rounded, has_seven_bits, rounding, uses_int8
from fairseq_mmt.kernels.length_limit import LimitedBeamSearch
from fairseq_mmt.kernels.native import Array, call, is_native
from fairseq_mmt.kernels.panels import fixed_weights

Hypotheses = list[list[dict[str, Tensor]]]
# A quick search ends a sentence once no beam could win with this many more tokens at no cost.
_FREE_STEPS = 2
# Where the decoder allows, it also drops a beam that is this many nats behind its sentence's best.
_FAR_BEHIND = 2.0
_DROPPED = -1e9


def speed_up(generator: Any, quick: bool = False) -> Any:
    """Any of fairseq's generators, changed in place.

    ``quick`` multiplies in int8, and gives up on beams that are far behind a finished one.
    """
    if type(getattr(generator, "search", None)) is BeamSearch:
        limit = generator.max_len_a, generator.max_len_b
        generator.search = LimitedBeamSearch(generator.tgt_dict, limit)
        generator.should_set_src_lengths = True
    if type(generator) is SequenceGenerator:
        generator.__class__ = FastGenerator
        generator.is_quick = quick
        generator.prunes = quick and all(
            e.decoder.takes_uneven_beams for e in generator.model.models
        )
        # Those are the pretrained models, for which 7 bits have been measured.
        rounds = (quick and uses_int8("auto")) or (generator.prunes and has_seven_bits())
        generator.rounded = {} if rounds else None
    return generator


class FastGenerator(SequenceGenerator):
    """Finds what fairseq's finds, and leaves every less usual kind of search to it."""

    search: Any
    is_quick: bool
    prunes: bool
    rounded: Rounded | None

    def _generate(self, sample: dict[str, Any], **options: Tensor | int | None) -> Hypotheses:
        is_usual = (
            type(self.search) is LimitedBeamSearch
            and all(each is None for each in options.values())
            and not (self.lm_model or self.repeat_ngram_blocker or self.match_source_len)
            and getattr(self, "token_indices_to_suppress", None) is None
            and self.temperature == 1
            and self.vocab_size - 2 > 2 * self.beam_size > 0
            and self.min_len <= self.max_len_b
        )
        with rounding(self.rounded):
            if is_usual and sample["net_input"]["src_tokens"].is_cpu and is_native():
                with fixed_weights():
                    return self._search(sample["net_input"])
            return super()._generate(sample, **options)

    def _search(self, source: dict[str, Any]) -> Hypotheses:
        """There are R rows: one for each unfinished sentence at first, and then its beams."""
        beam, lengths = self.beam_size, source["src_lengths"]
        limits = self.search.longest(lengths).clamp(min=self.min_len, max=self.max_len - 1)
        penalty = self.len_penalty if self.normalize_scores else 0
        encoded = self.model.forward_encoder(source)
        states: list[dict] = [{} for _ in self.model.models]
        found: Hypotheses = [[] for _ in lengths]
        sentences = torch.arange(len(lengths))
        tokens = torch.full((len(lengths), 1), self.eos)  # (R, steps + 1)
        # (R, steps + 1), each step's sum so far
        totals = torch.zeros(len(lengths), 1, dtype=torch.float32)
        attention: Tensor | None = None  # (R, steps, source length)
        best = totals.new_full((len(lengths),), -torch.inf)  # of a sentence's finished hypotheses
        prunes = self.prunes
        is_live = torch.ones(len(lengths), dtype=torch.bool)  # (R,), the rows that are decoded
        for step in range(int(limits.max()) + 1):
            logits, weights = self._next(tokens[is_live], encoded, states)
            decoded = is_live.cumsum(0) - 1  # a dropped row stands in with an earlier one
            if prunes:
                logits, totals[~is_live, -1] = logits[decoded], _DROPPED
            if weights is not None:
                attention = weights if attention is None else torch.cat([attention, weights], 1)
            endings = (step >= limits[sentences]).to(torch.int8) - int(step < self.min_len)
            scores, rows, words = self._best(logits, totals[:, -1], endings)
            normalized = scores / (step + 1) ** penalty

            is_end = words == self.eos
            is_near = (scores >= scores[:, :1] - _FAR_BEHIND) | (not prunes)
            owners, places = torch.nonzero((is_end & is_near)[:, :beam], as_tuple=True)
            if len(owners):
                ended = _extended(tokens, totals, rows, words, scores, (owners, places))
                seen = None if attention is None else attention[rows[owners, places]]
                self._finish(found, sentences[owners], normalized[owners, places], *ended, seen)
                best.scatter_reduce_(0, sentences[owners], normalized[owners, places], "amax")
            goes_on = torch.tensor([len(found[each]) < beam for each in sentences.tolist()])
            goes_on &= endings < 1
            places = is_end.to(torch.int8).argsort(dim=1, stable=True)[:, :beam]
            if self.is_quick:
                hope = scores.gather(1, places[:, :1])[:, 0] / (step + 1 + _FREE_STEPS) ** penalty
                goes_on &= hope > best[sentences]
            (owners,) = torch.nonzero(goes_on, as_tuple=True)
            if not len(owners):
                break

            chosen = owners.repeat_interleave(beam), places[owners].flatten()
            sentences, order = sentences[owners], rows[chosen]
            tokens, totals = _extended(tokens, totals, rows, words, scores, chosen)
            attention = None if attention is None else attention[order]
            so_far = totals[:, -1].view(-1, beam)
            is_live = (so_far >= so_far[:, :1] - _FAR_BEHIND).flatten() | (not prunes)
            order = decoded[order[is_live]]
            self.model.reorder_incremental_state(states, order)
            encoded = self.model.reorder_encoder_out(encoded, order)
        return [sorted(own, key=lambda each: -float(each["score"])) for own in found]

    def _next(self, tokens: Tensor, encoded: list, states: list) -> tuple[Tensor, Tensor | None]:
        """(R, V) logits, and (R, 1, N) attention if the model has any."""
        if len(states) > 1:
            logits, weights = self.model.forward_decoder(tokens, encoded, states)
            return logits, None if weights is None else weights[:, None]
        logits, extra = self.model.single_model.decoder(tokens, encoded[0], states[0])
        return logits[:, -1], extra["attn"][0]

    def _best(self, logits: Tensor, so_far: Tensor, endings: Tensor) -> tuple[Tensor, ...]:
        """Twice the beam for each sentence, as half may end: their totals, rows and words."""
        count, wanted = len(endings), 2 * self.beam_size
        beams, words = len(logits) // count, logits.shape[1]
        if max(self.pad, self.eos, self.unk) >= words:
            raise ValueError(f"a kernel needs a logit for each special symbol, but got {words}")
        scores = so_far.new_empty(count, wanted)
        places = so_far.new_empty(count, wanted, dtype=torch.int64)
        special = self.pad, self.eos, self.unk, float(self.unk_penalty)
        arrays = [
            Array(endings, count, dtype=torch.int8),
            Array(so_far.contiguous(), count * beams),
            Array(logits.float().contiguous(), count * beams, words),
            Array(scores, count, wanted),
            Array(places, count, wanted, dtype=torch.int64),
        ]
        call("best_continuations", count, beams, words, wanted, *special, *arrays)
        return scores, places // words + torch.arange(count)[:, None] * beams, places % words

    def _finish(
        self,
        found: Hypotheses,
        sentences: Tensor,
        scores: Tensor,
        tokens: Tensor,
        totals: Tensor,
        attention: Tensor | None,
    ) -> None:
        nothing = scores.new_empty(0)
        seen = [nothing] * len(tokens) if attention is None else attention.mT
        parts = zip(sentences.tolist(), tokens[:, 1:], scores, totals.diff(), seen, strict=True)
        for sentence, *own in parts:
            if len(found[sentence]) < self.beam_size:
                names = ("tokens", "score", "positional_scores", "attention")
                found[sentence].append(dict(zip(names, own, strict=True), alignment=nothing))


def _extended(
    tokens: Tensor,
    totals: Tensor,
    rows: Tensor,
    words: Tensor,
    scores: Tensor,
    chosen: tuple[Tensor, Tensor],
) -> tuple[Tensor, Tensor]:
    """The tokens and totals of the chosen continuations."""
    return (
        torch.cat([tokens[rows[chosen]], words[chosen][:, None]], dim=1),
        torch.cat([totals[rows[chosen]], scores[chosen][:, None]], dim=1),
    )
