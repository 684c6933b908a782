"""The senses stage alone, on a WordNet and a dictionary of our own, with tables for networks."""

import hashlib
import math
import tarfile

import numpy as np
import pytest

from fairseq_mmt import InputError
from fairseq_mmt.captions.dictionaries import wordnet
from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.senses.base import View
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.senses.weighing import Weighing, Weights
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.captions.values import Noun
from fairseq_mmt.databin.steps.terms import plain_term
from tests.helpers.tiny_ready import save_dictionary

pytestmark = pytest.mark.quick

SYNSETS = [
    (20, "trunk bole", 'the stem of a tree; "a thick trunk"'),
    (5, "proboscis trunk", "the snout of an elephant"),
    (15, "Trunk", "a town"),
    (8, "gum", "flesh around the teeth"),
    (13, "chewing_gum gum", "a sweet"),
    (20, "ash", "a tree"),
]
WORDS = {
    "trunk": ["Stamm <masc>, Baumstamm <masc>", "Rüssel <masc>", "Schwertkastenloch <neut>"],
    "trunks": ["Stämme <pl>", "Badehose <fem>"],
    "bole": ["Stamm <masc>, Baumstamm <masc>"],
    "proboscis": ["Rüssel <masc>"],
    "gum": ["Zahnfleisch <neut>"],
    "chewing gum": ["Kaugummi <masc>"],
    "gymnast": ["Turner <masc>, Turnerin <fem>"],
    "begum": ["Fürstin <fem>"],
    "ash": ["Esche <fem>", "Baum <masc>"],
}
TOPICS = (("stamm", "tree"), ("rüssel", "elephant"), ("ocean",))
STAMM, RUESSEL = Term("Stamm", "masc"), Term("Rüssel", "masc")


def save_wordnet(folder):
    data, index = "  1 a licence\n", {}
    for file, words, gloss in SYNSETS:
        offset, spelt = f"{len(data):08}", "".join(f"{word} 0 " for word in words.split())
        data += f"{offset} {file:02} n {len(words.split()):02x} {spelt}000 | {gloss}  \n"
        for word in words.lower().split():
            index.setdefault(word, []).append(offset)
    (folder / "data.noun").write_text(data)
    lines = (
        f"{word} n {len(own)} 0 {len(own)} 0 {' '.join(own)}  \n" for word, own in index.items()
    )
    (folder / "index.noun").write_text("".join(lines))
    (folder / "cntlist.rev").write_text("trunk%1:20:00:: 1 7\ntrunk%2:20:00:: 2 99\n")
    return folder


class Topics:
    """A text's vector says which topics it mentions."""

    def words(self, texts):
        return np.array(
            [[any(w in t.lower() for w in own) for own in TOPICS] for t in texts], float
        )

    phrases = words

    def sentences(self, texts):
        return 0.5 * self.words(texts)


@pytest.fixture
def parts(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    entries = [(w, f"{w} /x/\n{line}\n") for w, lines in WORDS.items() for line in lines]
    names = {"dictionary": save_dictionary(tmp_path, entries), "wordnet": save_wordnet(tmp_path)}
    made = Parts(ReadySettings.of(("en", "de"), names), meaning=Topics())
    made.image_text = Topics()
    return made


def noun(text, lemma=None, start=0):
    return Noun(text, start, lemma or text, bool(lemma), text, 0, True, None, False)


def weighing(parts, source, picture=None, zero=0):
    view = picture and View(np.array(picture, float), zero)
    return Weighing(parts, Weights(), source, noun("trunk", start=source.index("trunk")), view)


def test_wordnet_gives_a_noun_its_senses_and_no_name(parts):
    tree, snout = parts.wordnet.synsets("trunk")
    assert (tree.description, tree.uses) == ("trunk, bole: the stem of a tree", 7)
    assert (snout.words, snout.uses) == (("trunk", "proboscis"), 0)
    assert parts.wordnet.synsets("chewing gum") and not parts.wordnet.synsets("nothing")


@pytest.mark.parametrize(
    ("source", "picture", "winner"),
    [
        ("Look at the trunk.", None, None),
        ("Look at the trunk.", (0, 9, 0), "Rüssel"),
        ("Look at the trunk.", (9, 0, 0), None),
        ("Look at the trunk.", (-6, 1, 12), None),  # it prefers the snout, but shows neither
        ("An elephant lifts its trunk.", None, "Rüssel"),
        ("The tree has a trunk.", (0, 6, 0), None),  # the sentence's veto
    ],
)
def test_the_picture_and_the_sentence_both_have_a_say(parts, source, picture, winner):
    found = weighing(parts, source, picture).better_than(STAMM)
    assert [each.text for each in found] == [winner] * bool(winner)


def test_a_picture_that_shows_no_sense_gives_the_sentence_no_more_say(parts):
    source, trunk = "An elephant lifts its trunk.", noun("trunk", start=22)
    nouns = [trunk, *(noun("ash", start=at) for at in range(4))]
    parts.candidates(nouns[1]).offered[0] = Term("nothing")
    for view in (None, View(np.array([0.0, 0, 9]), 0)):
        assert not Weighing(parts, Weights(), source, trunk, view, nouns).better_than(STAMM)


def test_the_sentence_alone_never_brings_in_an_abstract_sense(parts):
    senses = parts.candidates(noun("trunk")).senses
    senses[1] = senses[1]._replace(is_thing=False)
    assert not weighing(parts, "An elephant lifts its trunk.").better_than(STAMM)


def test_only_a_language_of_compounds_loses_a_rival_that_opens_with_the_word(tmp_path, parts):
    for lang, own, rivals in (("de", "Siegel", []), ("fr", "table", ["tableau"])):
        longer = {"de": "Siegellack", "fr": "tableau"}[lang]
        entries = [("table", f"table\n{word} <masc>\n") for word in (own, longer)]
        names = {"dictionary": save_dictionary(tmp_path, entries, lang), "wordnet": "none"}
        candidates = Parts(ReadySettings.of(("en", lang), names)).candidates(noun("table"))
        assert [t.text for t in candidates.rivals_of(Term(own, "masc"), False)] == rivals


def test_the_evidence_is_the_formula(parts):
    found = weighing(parts, "The tree has a trunk.", (1, 8, 0), zero=1).evidence([STAMM, RUESSEL])
    seen, said = (1 - 1, 8 - 1), (10 * (0.5 - 0.2), 0)
    wanted = [max(math.log(1 + math.exp(a - 3)), b) for a, b in zip(seen, said, strict=True)]
    assert found == pytest.approx(wanted, abs=1e-3)


def test_a_copied_word_cannot_claim_every_sense(parts):
    own = weighing(parts, "Look at the trunk.", (0, 9, 0))
    # Both are as near to the picture as the dictionary's word.
    assert own.better_than(Term("Trunk-Elephant")) == [RUESSEL]
    assert not own.better_than(Term("Elephantennase"))


def test_a_woman_whom_the_dictionary_lacks_stays_a_woman(parts):
    own = parts.candidates(noun("gymnast"))
    drafts = (Term("Gymnastin"), Term("Gymnast"), Term("Bein"))
    found = [own.in_gender_of(each, own.named("Turner")).text for each in drafts]
    assert found == ["Turnerin", "Turner", "Turner"]


def test_the_translator_chooses_among_terms_that_the_picture_finds_equal(parts):
    own = weighing(parts, "Look at the trunk.", (12, 0, 0))
    for liked in ("Stamm", "Baumstamm"):
        found = own.better_than(RUESSEL, lambda ts, w=liked: [-30 * (t.text != w) for t in ts])
        assert found[0].text == liked and len(found) == 2


def test_a_noun_with_one_usual_sense_needs_more_evidence(parts):
    senses = parts.candidates(noun("trunk", start=12)).senses
    senses[0] = senses[0]._replace(uses=8)
    assert not weighing(parts, "Look at the trunk.", (0, 5.5, 0)).better_than(STAMM)
    assert weighing(parts, "Look at the trunk.", (0, 12, 0)).better_than(STAMM) == [RUESSEL]
    senses[0] = senses[0]._replace(uses=7)
    assert weighing(parts, "Look at the trunk.", (0, 5.5, 0)).better_than(STAMM) == [RUESSEL]


def test_a_picture_of_the_other_nouns_must_be_clearer(parts):
    source, trunk = "The trunk by the ash.", noun("trunk", start=4)
    parts.candidates(ash := noun("ash", start=17)).offered[0] = Term("ocean")
    view = View(np.array([0.0, 6, 14]), 0)
    assert Weighing(parts, Weights(), source, trunk, view, [trunk]).better_than(STAMM)
    assert not Weighing(parts, Weights(), source, trunk, view, [trunk, ash]).better_than(STAMM)


def test_each_sense_is_shown_once_with_its_meaning(parts):
    decision = weighing(parts, "Look at the trunk.", (0, 9, 0)).decision(RUESSEL, "picture")
    meanings = [each.meaning for each in decision.senses]
    assert meanings == ["the snout of an elephant", "the stem of a tree"] and decision.is_seen
    assert sum(each.score for each in decision.senses) == pytest.approx(1, abs=0.01)


def test_with_no_draft_only_a_plain_choice_gives_a_term(parts):
    source, offered = "Look at the trunk.", parts.candidates(noun("trunk")).offered
    assert plain_term(weighing(parts, source, (0, 9, 0)), offered) == RUESSEL
    assert plain_term(weighing(parts, source, (0, 0, 9)), offered) is None


def test_a_noun_may_be_short_for_a_longer_name_and_jargon_stays_out(parts):
    assert {t.text for t in parts.candidates(noun("gum")).offered} == {"Zahnfleisch", "Kaugummi"}
    assert "Schwertkastenloch" not in {t.text for t in parts.candidates(noun("trunk")).offered}


def test_a_plural_is_weighed_as_its_singular_and_written_as_a_plural(parts):
    own = parts.candidates(noun("trunks", "trunk"))
    written = {term.text: own.numbered(term).text for term in own.offered}
    assert written == {
        **{"Stamm": "Stämme", "Baumstamm": "Baumstämme", "Rüssel": "Rüssel"},
        "Badehose": "Badehose",
    }
    own = parts.candidates(noun("ashes", "ashe"))  # as the tagger has it
    assert {own.numbered(term).text for term in own.offered} == {"Eschen", "Bäume"}


def test_wordnet_is_fetched_checked_and_refused_if_damaged(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        (tmp_path / "dict").mkdir()
        archive.add(save_wordnet(tmp_path / "dict"), "WordNet-3.0/dict")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("MMT_WORDNET_URL", (tmp_path / "all.tar.gz").as_uri())
    monkeypatch.setattr(wordnet, "_SYSTEM_FOLDERS", ())
    with pytest.raises(InputError, match=r"does not match.*apt install wordnet-base"):
        wordnet.WordNet()
    checksum = hashlib.sha256((tmp_path / "all.tar.gz").read_bytes()).hexdigest()
    monkeypatch.setattr(wordnet, "SHA256", checksum)
    assert len(wordnet.WordNet().synsets("trunk")) == 2

    data = tmp_path / "dict/data.noun"
    data.write_bytes(data.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(InputError, match="is damaged"):
        wordnet.WordNet(str(data.parent)).synsets("trunk")
    with pytest.raises(InputError, match="Give --wordnet a folder"):
        wordnet.WordNet(str(tmp_path))
