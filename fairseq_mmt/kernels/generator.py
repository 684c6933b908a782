"""fairseq's beam search with less bookkeeping, and a compiled step that reads each logit little."""

from typing import Any

import torch
from fairseq.search import BeamSearch, Search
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
# On val, a fine-tuned t5-base loses no BLEU by it, and 0.5 with half as many.
_FAR_BEHIND = 1.0


def speed_up(generator: SequenceGenerator, quick: bool = False) -> SequenceGenerator:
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
        models = generator.model.models
        generator.prunes = quick and all(model.decoder.takes_uneven_beams for model in models)
        # Those are the pretrained models, for which 7 bits have been measured.
        rounds = (quick and uses_int8("auto")) or (generator.prunes and has_seven_bits())
        generator.rounded = {} if rounds else None
    return generator


class FastGenerator(SequenceGenerator):
    """Gives the results of fairseq's beam search, and leaves every less usual search to it."""

    search: Search
    is_quick: bool
    prunes: bool
    rounded: Rounded | None

    def _generate(self, sample: dict[str, Any], **options: Tensor | int | None) -> Hypotheses:
        is_usual = (
            type(self.search) is LimitedBeamSearch
            and all(option is None for option in options.values())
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

    def _search(self, source: dict[str, Tensor]) -> Hypotheses:
        """Each sentence's hypotheses, best first. R rows: one a sentence, and later its beams."""
        beam, lengths = self.beam_size, source["src_lengths"]
        limits = self.search.longest(lengths).clamp(min=self.min_len, max=self.max_len - 1)
        penalty = self.len_penalty if self.normalize_scores else 0
        encoded = self.model.forward_encoder(source)
        states: list[dict] = [{} for _ in self.model.models]
        finished: Hypotheses = [[] for _ in lengths]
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
            decoded = is_live.cumsum(0) - 1  # each live row's place among those
            if weights is not None:
                attention = weights if attention is None else torch.cat([attention, weights], 1)
            endings = (step >= limits[sentences]).to(torch.int8) - int(step < self.min_len)
            scores, rows, words = self._best(logits, is_live, totals[:, -1], endings)
            normalized = scores / (step + 1) ** penalty

            is_end = words == self.eos
            is_near = (scores >= scores[:, :1] - _FAR_BEHIND) | (not prunes)
            owners, places = torch.nonzero((is_end & is_near)[:, :beam], as_tuple=True)
            if len(owners):
                ended = _extended(tokens, totals, rows, words, scores, (owners, places))
                aligned = None if attention is None else attention[rows[owners, places]]
                final_scores = normalized[owners, places]
                self._finish(finished, sentences[owners], final_scores, *ended, aligned)
                best.scatter_reduce_(0, sentences[owners], final_scores, "amax")
            goes_on = torch.tensor([len(finished[number]) < beam for number in sentences.tolist()])
            goes_on &= endings < 1
            places = is_end.to(torch.int8).argsort(dim=1, stable=True)[:, :beam]
            if self.is_quick:
                hope = scores.gather(1, places[:, :1])[:, 0] / (step + 1 + _FREE_STEPS) ** penalty
                goes_on &= hope > best[sentences]
            (owners,) = torch.nonzero(goes_on, as_tuple=True)
            if not len(owners):
                break

            survivors = owners.repeat_interleave(beam), places[owners].flatten()
            sentences, order = sentences[owners], rows[survivors]
            tokens, totals = _extended(tokens, totals, rows, words, scores, survivors)
            attention = None if attention is None else attention[order]
            so_far = totals[:, -1].view(-1, beam)
            is_live = (so_far >= so_far[:, :1] - _FAR_BEHIND).flatten() | (not prunes)
            order = decoded[order[is_live]]
            self.model.reorder_incremental_state(states, order)
            encoded = self.model.reorder_encoder_out(encoded, order)
        return [sorted(nbest, key=lambda entry: -float(entry["score"])) for nbest in finished]

    def _next(self, tokens: Tensor, encoded: list, states: list) -> tuple[Tensor, Tensor | None]:
        """(R, V) logits, and (R, 1, N) attention if the model has any."""
        if len(states) > 1:
            logits, weights = self.model.forward_decoder(tokens, encoded, states)
            return logits, None if weights is None else weights[:, None]
        logits, extra = self.model.single_model.decoder(tokens, encoded[0], states[0])
        return logits[:, -1], extra["attn"][0]

    def _best(
        self, logits: Tensor, is_live: Tensor, so_far: Tensor, endings: Tensor
    ) -> tuple[Tensor, ...]:
        """Twice the beam for each sentence, as half may end: their totals, rows and words."""
        count, wanted = len(endings), 2 * self.beam_size
        beams, words = len(is_live) // count, logits.shape[1]
        if max(self.pad, self.eos, self.unk) >= words:
            raise ValueError(f"a kernel needs a logit for each special symbol, but got {words}")
        scores = so_far.new_empty(count, wanted)
        places = so_far.new_empty(count, wanted, dtype=torch.int64)
        special = self.pad, self.eos, self.unk, float(self.unk_penalty)
        arrays = [
            Array(endings, count, dtype=torch.int8),
            Array(
                torch.where(is_live, is_live.cumsum(0) - 1, -1), count * beams, dtype=torch.int64
            ),
            Array(so_far.contiguous(), count * beams),
            Array(logits.float().contiguous(), int(is_live.sum()), words),
            Array(scores, count, wanted),
            Array(places, count, wanted, dtype=torch.int64),
        ]
        call("best_continuations", count, beams, words, wanted, *special, *arrays)
        return scores, places // words + torch.arange(count)[:, None] * beams, places % words

    def _finish(
        self,
        finished: Hypotheses,
        sentences: Tensor,
        scores: Tensor,
        tokens: Tensor,
        totals: Tensor,
        attention: Tensor | None,
    ) -> None:
        nothing = scores.new_empty(0)
        aligned = [nothing] * len(tokens) if attention is None else attention.mT
        parts = zip(sentences.tolist(), tokens[:, 1:], scores, totals.diff(), aligned, strict=True)
        for sentence, *values in parts:
            if len(finished[sentence]) < self.beam_size:
                names = ("tokens", "score", "positional_scores", "attention")
                finished[sentence].append(dict(zip(names, values, strict=True), alignment=nothing))


def _extended(
    tokens: Tensor,
    totals: Tensor,
    rows: Tensor,
    words: Tensor,
    scores: Tensor,
    places: tuple[Tensor, Tensor],
) -> tuple[Tensor, Tensor]:
    """The tokens and totals of the chosen continuations."""
    tokens = torch.cat([tokens[rows[places]], words[places][:, None]], dim=1)
    totals = torch.cat([totals[rows[places]], scores[places][:, None]], dim=1)
    return tokens, totals
