"""Taking another sense of a noun, around a translator whose slips are those of t5-base."""

import numpy as np
import pytest

from fairseq_mmt.captions.engines.rewriting import Rewriter
from fairseq_mmt.captions.grammar.base import Grammar, Term
from fairseq_mmt.captions.grammar.german import German
from fairseq_mmt.captions.senses.base import Reading, Scene
from fairseq_mmt.captions.senses.by_dictionary import DictionarySenses
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.captions.values import Candidate
from fairseq_mmt.common.sentence import Sentence
from tests.captions.test_senses import RUESSEL, noun, parts, weighing  # noqa: F401
from tests.helpers.tiny_ready import ENTRIES, save_dictionary

WRITES = {
    "The dress is asleep.": "Das Kleid schläft.",
    "The aunt is asleep.": "Die Tante schläft.",
    "The Robbe sees the seal.": "Robbe sieht Siegel.",
    "The seal sees the Robbe.": "Siegel sieht Robbe.",
    "The Robbe sees the Robbe.": "Robbe sieht Robbe.",
}


class Scripted:
    """It knows only these sentences, and finds any other source unlikely."""

    def __init__(self, writes=WRITES):
        self._writes = writes

    def translate(self, sources, nbest, openings):
        return [[Candidate(self._writes.get(source, "Nichts."))] for source in sources]

    def log_probabilities(self, pairs):
        return [[-1.0 if source in self._writes else -2.0] for source, _ in pairs]


@pytest.fixture(scope="module")
def seals(tmp_path_factory):
    pytest.importorskip("en_core_web_md")
    folder = tmp_path_factory.mktemp("seals")
    names = {"dictionary": save_dictionary(folder, ENTRIES), "wordnet": "none"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield Parts(ReadySettings.of(("en", "de"), names))


def chosen(seals, source, draft, terms, grammar=None):
    senses = DictionarySenses(seals, Rewriter(Scripted(), grammar or German(), "en"))
    caption = Sentence(tuple(source.split()), None, None, ())
    scene = Scene([source], None, caption, False, lambda _, at: source.count(" ", 0, at))
    (reading,) = senses.read(scene._replace(terms=terms))
    reading = reading._replace(nouns=seals.noun_finder.nouns(source), is_weighed=True)
    return senses.choose(source, reading, [Candidate(draft)])


def with_terms(*arguments):
    return chosen(*arguments).candidates[0].text


@pytest.mark.parametrize(
    ("draft", "term", "german"),
    [
        ("Der Siegel schläft.", "Siegel", "Das Siegel schläft."),
        ("Die Robben schlafen.", "Siegel", "Das Siegel schläft."),
        ("Die Robben schlafen.", "Robbe", "Die Robbe schläft."),
        ("Die Robbe schläft.", "Robbe", "Die Robbe schläft."),
    ],
)
def test_a_sense_that_is_taken_gets_its_article_and_its_number(seals, draft, term, german):
    assert with_terms(seals, "The seal is asleep.", draft, {1: term}) == german


def test_the_drafts_own_word_gets_its_article_too(seals):
    for draft, german in (
        ("Der Siegel schläft.", "Das Siegel schläft."),
        ("Die Siegel ruhen.",) * 2,
    ):
        assert chosen(seals, "The seal is asleep.", draft, {}).candidates[0].text == german


def test_a_name_keeps_its_translation_whatever_the_sentence_suggests(parts):  # noqa: F811
    senses = DictionarySenses(parts, Rewriter(Scripted(), German(), "en"))
    for word, german in (("trunk", "Rüssel"), ("Trunk", "Stamm")):
        reading = Reading([noun(word, start=22)._replace(lemma="trunk")])
        draft = [Candidate("Ein Elefant hebt den Stamm.")]
        choice = senses.choose(f"An elephant lifts the {word}.", reading, draft)
        assert choice.candidates[0].text == f"Ein Elefant hebt den {german}."


def test_a_repeat_that_is_left_gets_a_note(seals):
    choice = chosen(seals, "They seal the seal.", "Ein Siegel kommt auf das Siegel.", {3: "Robbe"})
    assert choice.notes == ('"Siegel" is still in the translation',)


@pytest.mark.parametrize(
    ("terms", "first", "second"),
    [
        ({1: "Robbe"}, "Die Robbe", "die Robbe"),
        ({4: "Robbe"}, "Die Robbe", "die Robbe"),
        ({1: "Robbe", 4: "Seehund"}, "Die Robbe", "den Seehund"),
    ],
)
def test_a_term_goes_for_each_repeat_that_has_none(seals, terms, first, second):
    # Both stand nearer to where the source has its first.
    source, rest = "The seal sees the seal.", " dort" * 12 + "."
    found = with_terms(seals, source, f"Das Siegel sieht das Siegel{rest}", terms)
    assert found == f"{first} sieht {second}{rest}"


def test_a_repeat_with_an_adjective_changes_too(seals):
    source, draft = "A grey seal looks at a seal.", "Ein graues Siegel sieht ein Siegel an."
    assert with_terms(seals, source, draft, {6: "Robbe"}) == "Eine graue Robbe sieht eine Robbe an."


def test_repeats_also_change_in_a_language_with_no_rules(seals):
    source, draft = "The seal sees the seal.", "Siegel sieht Siegel."
    assert with_terms(seals, source, draft, {1: "Robbe"}, Grammar()) == "Robbe sieht Robbe."


def test_a_term_keeps_its_own_definition_whatever_the_picture_shows(parts):  # noqa: F811
    beside_a_tree = weighing(parts, "Look at the trunk.", (90, 0, 0))
    for reason in ("request", None):
        assert beside_a_tree.decision(RUESSEL, reason).weighed.meaning == "the snout of an elephant"


def test_a_sense_that_wordnet_lacks_has_the_dictionarys_remark(parts, monkeypatch):  # noqa: F811
    candidates, shaft = parts.candidates(noun("trunk", start=12)), Term("Schacht", "masc")
    monkeypatch.setattr(parts.lexicon, "hints", lambda _: {"Schacht": ["ship, eines Schiffs"]})
    candidates.offered.append(shaft)
    candidates.tie_odds(candidates.offered)
    candidates._ties[shaft] = np.log([0.6, 0.4])
    senses = weighing(parts, "Look at the trunk.").decision(RUESSEL, None).senses
    assert {sense.translation: sense.meaning for sense in senses}["Schacht"] == "ship"
