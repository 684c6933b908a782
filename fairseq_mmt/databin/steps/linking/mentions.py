"""The words of a sentence that may name something in the picture."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.common.spacy_pipelines import load_pipeline
from fairseq_mmt.text.moses import unescape

_NOUNS = ("NOUN", "PROPN")


class Mention(NamedTuple):
    tokens: tuple[int, ...]
    head: int

    def text(self, words: Sequence[str]) -> str:
        return unescape(" ".join(words[at] for at in self.tokens)).lower()


def linked_mentions(sentence: Sentence) -> list[Mention]:
    """The phrases behind a sentence's links. Phrases that share a box share its ``tokens``."""
    by_head: dict[int, Mention] = {}
    for region in sentence.regions:
        for head in region.heads:
            start = end = head
            while start - 1 in region.tokens and start - 1 not in region.heads:
                start -= 1
            while end + 1 in region.tokens and head == region.heads[-1]:
                end += 1
            by_head.setdefault(head, Mention(tuple(range(start, end + 1)), head))
    return [by_head[head] for head in sorted(by_head)]


class Tagger:
    """Finds nouns with spaCy, in sentences that are tokenised already."""

    def __init__(self, name: str, lang: str, phrases: bool) -> None:
        from fairseq_mmt.common.spacy_releases import pipeline_place

        place = pipeline_place(name)
        unused = ["ner", "lemmatizer", *([] if phrases else ["parser"])]
        try:
            self._pipeline = load_pipeline(place, exclude=unused)
        except (OSError, ValueError):
            raise SetupError(f"{place} is no spaCy pipeline. Check --tagger.") from None
        if self._pipeline.lang != lang[:2]:
            raise SetupError(
                f"{name} tags {self._pipeline.lang}, not {lang}. Choose another --tagger."
            )
        self._phrases = phrases

    def mentions(self, sentences: Sequence[Sequence[str]]) -> Iterator[list[Mention]]:
        """Each sentence's noun phrases, or its single nouns."""
        from spacy.tokens import Doc

        documents = (Doc(self._pipeline.vocab, [*map(unescape, words)]) for words in sentences)
        for document in self._pipeline.pipe(documents):
            if not self._phrases:
                yield [Mention((word.i,), word.i) for word in document if word.pos_ in _NOUNS]
                continue
            chunks = document.noun_chunks if len(document) else ()
            yield [
                Mention(tuple(range(chunk.start, chunk.end)), chunk.root.i)
                for chunk in chunks
                if chunk.root.pos_ != "PRON"
            ]
