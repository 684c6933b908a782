"""Explicit specification (Specia et al. 2021, section 5), with a target word for the category.

A source word is followed by its term, "trunk = Rüssel |", as in Dinu et al. (2019). The model
learns to inflect the term and to build the sentence around it, and needs no picture for that.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from fairseq.data import Dictionary
from torch import Tensor, nn

from fairseq_mmt.common.config_flags import flag
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.databin.stored.examples import HIDDEN, Encoding, Example
from fairseq_mmt.databin.stored.input_arrays import TERMS, SplitTables, Tables
from fairseq_mmt.databin.stored.links import Links
from fairseq_mmt.databin.stored.terms import Terms
from fairseq_mmt.models.inputs import Collate, Input, Rewrite
from fairseq_mmt.models.method import Method, MethodConfig, Sizes
from fairseq_mmt.models.registry import register_method
from fairseq_mmt.modules.memory import Memory
from fairseq_mmt.text.codec import TextCodec
from fairseq_mmt.text.pretrained import given_term


@dataclass
class ExplicitTermsConfig(MethodConfig):
    plain_sentences: float = flag(0.3, "in training, the share of sentences that get no term")
    term_dropout: float = flag(0.5, "in the others, the share of terms that is left out")
    term_decoys: float = flag(
        0.3, "the share of terms whose source word is swapped for another noun"
    )


@register_method("explicit_terms")
class ExplicitTerms(Method):
    """A pretrained translator reads a term as text. Our own backbones embed its target pieces."""

    config = ExplicitTermsConfig

    @classmethod
    def inputs(cls, cfg: ExplicitTermsConfig) -> dict[str, Input]:
        shares = cfg.plain_sentences, cfg.term_dropout, cfg.term_decoys
        if not all(0 <= share <= 1 for share in shares):
            raise InputError("--plain-sentences, --term-dropout and --term-decoys are from 0 to 1.")
        return {"terms": TargetTerms(*shares)}

    def __init__(self, cfg: ExplicitTermsConfig, sizes: Sizes) -> None:
        super().__init__(cfg, sizes)
        self.pieces = None
        if count := sizes.inputs["terms"]:
            self.pieces = nn.Embedding(count, sizes.embedding, padding_idx=0)
            nn.init.normal_(self.pieces.weight[1:], std=sizes.embedding**-0.5)

    def embed(self, embeddings: Tensor, inputs: Mapping[str, Memory]) -> Tensor:
        if self.pieces is None:
            return embeddings
        return embeddings + self.pieces(inputs["terms"].states[..., 0]).type_as(embeddings)


@dataclass(frozen=True)
class TargetTerms(Input):
    """(B, N, 1): where a token is a term's piece, its id in the target dictionary, and else 0."""

    plain_sentences: float = field(default=0, compare=False, repr=False)
    dropout: float = field(default=0, compare=False, repr=False)
    decoys: float = field(default=0, compare=False, repr=False)

    needs = (TERMS,)
    reads = "terms"

    def open(self, tables: Tables) -> Collate:
        def collate(examples: list[Example], width: int) -> tuple[np.ndarray, np.ndarray]:
            ids = np.zeros((len(examples), width), np.int64)
            for row, example in zip(ids, examples, strict=True):
                row[: len(example.term_pieces)] = example.term_pieces
            return ids[..., None], ids > 0

        return collate

    def rewriter(self, tables: SplitTables, text: Sequence, words: Sequence[Dictionary]) -> Rewrite:
        terms, links = tables.terms(), tables.links()
        specify, decoys = Specifier(tables.databin.codec, *words), _Decoys(terms, links, text)

        def rewrite(encoding: Encoding, chance: np.random.Generator | None) -> Encoding:
            example = encoding.example
            shown = terms[example.sentence] if example.picture == example.sentence else {}
            if chance is None:
                return specify(encoding, shown)
            dropout = 1 if chance.random() < self.plain_sentences else self.dropout
            shown = {at: term for at, term in shown.items() if chance.random() >= dropout}
            swapped = [at for at in shown if chance.random() < self.decoys]
            return specify(encoding, shown, {at: decoys(example, at, chance) for at in swapped})

        return rewrite


class _Decoys:
    """Draws another noun's tokens, to put before a term in place of its own source word.

    A term is mostly the usual translation, which a model would write unasked. Beside another noun
    it must be read. That noun has the same last letter, and so the same number.
    """

    def __init__(self, terms: Sequence[Terms], links: Links, tokens: Sequence) -> None:
        self._text, self._tokens = links.text, tokens
        self._spellings = links.link_set.databin.spellings
        self._by_ending = defaultdict[str, list[tuple[int, int]]](list)
        for sentence, sentence_terms in enumerate(terms):
            for at in sentence_terms:
                self._by_ending[self._ending(sentence, at)].append((sentence, at))

    def _ending(self, sentence: int, at: int) -> str:
        return self._spellings[self._text.words_of(sentence)[at]][-1]

    def __call__(self, example: Example, at: int, chance: np.random.Generator) -> np.ndarray:
        others = self._by_ending[self._ending(example.sentence, at)]
        sentence, word = others[chance.integers(len(others))]
        counts = self._text.pieces_of(sentence)
        start, count = (word, 1) if counts is None else (counts[:word].sum(), counts[word])
        return np.asarray(self._tokens[sentence][start : start + count])


class Specifier:
    """Puts each term's pieces after those of its word."""

    def __init__(self, codec: TextCodec, source: Dictionary, target: Dictionary) -> None:
        self._codec, self._source, self._target = codec, source, target

    def __call__(
        self, encoding: Encoding, terms: Terms, swapped: Mapping[int, np.ndarray] | None = None
    ) -> Encoding:
        owners, spellings = encoding.word_of_token, encoding.example.words
        rows: list[tuple[int, int, int, int]] = []  # token, its word, its spelling, a term's piece
        for word in dict.fromkeys(owners.tolist()):
            places = np.flatnonzero(owners == word)
            tokens = (swapped or {}).get(word, encoding.tokens[places])
            rows += [(token, word, spellings[places[0]], 0) for token in tokens]
            if word in terms:
                rows += [(token, word, HIDDEN, piece) for token, piece in self._read(terms[word])]
        tokens, owners, spellings, pieces = np.array(rows, np.int64).reshape(-1, 4).T
        example = encoding.example._replace(words=spellings, term_pieces=tuple(pieces))
        return Encoding(np.append(tokens, encoding.tokens[-1]), example, owners)

    def _read(self, term: str) -> list[tuple[int, int]]:
        codec, source = self._codec, self._source
        if codec.pretrained:
            text = given_term(term).strip()
            return [(source.index(piece), 0) for piece in codec.pieces(text.split(), text)]
        text = term if codec.cased else " ".join(codec.target.words(term))
        ids = [*map(self._target.index, codec.target_pieces(text))]
        # <s> is in no sentence, so its embedding marks a term.
        return [] if self._target.unk() in ids else [(source.bos(), number) for number in ids]
