"""A glossary's rows, and how its terms go into a draft around a scripted translator."""

import pytest

from fairseq_mmt import InputError
from fairseq_mmt.captions.engines.rewriting import Rewriter
from fairseq_mmt.captions.glossary import mentions, read_glossary, without_kept_terms
from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.senses.base import Reading
from fairseq_mmt.captions.senses.by_dictionary import DictionarySenses
from fairseq_mmt.captions.senses.parts import Parts
from fairseq_mmt.captions.settings import ReadySettings
from fairseq_mmt.captions.values import Candidate
from tests.captions.test_other_senses import Scripted
from tests.helpers.served import Shouter, running
from tests.helpers.tiny_ready import ENTRIES, save_dictionary

# What t5-base writes for the proxies.
WRITES = {
    "The hat pocket has a zip.": "Die Huttasche hat einen Reißverschluss.",
    "Black leather bottle": "Schwarze Lederflasche",
    "A yellow coat for sale.": "Ein gelber Mantel zum Verkauf.",
    "Where is my jacket?": "Wo ist meine Jacke?",
    "The white bottle is broken.": "La bouteille blanche est brisée.",
    "The shoes are green.": "Les chaussures sont vertes.",
    "The suitcase is in the jacket.": "Der Koffer ist in der Jacke.",
    "The suitcase is in the tote bag.": "Der Koffer ist in der Tasche.",
    "The mug is in the jacket.": "Die Tasse ist in der Jacke.",
}


def glossary_of(folder, rows, lang="de"):
    (folder / "terms.csv").write_text(rows, "utf-8")
    return read_glossary(folder / "terms.csv", "en", lang)


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    """The translation and the notes, given a glossary's rows, a source and its draft."""
    pytest.importorskip("en_core_web_md")
    folder = tmp_path_factory.mktemp("terms")
    names = {"dictionary": save_dictionary(folder, ENTRIES), "wordnet": "none"}
    glossary = {}
    finder = Parts(ReadySettings.of(("en", "de"), names)).noun_finder
    finder._glossary = glossary

    def place(rows, source, draft, lang="de"):
        glossary.clear()
        glossary.update(glossary_of(folder, rows, lang))
        parts = Parts(ReadySettings.of(("en", lang), names), glossary)
        senses = DictionarySenses(parts, Rewriter(Scripted(WRITES), parts.grammar, "en"))
        choice = senses.choose(source, Reading(finder.nouns(source)), [Candidate(draft)])
        return choice.candidates[0].text, choice.notes

    return place


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "holds no terms"),
        ("seal,Robbe\nbow", "line 2: this is not a word and"),
        ("seal,Robbe,animal", 'line 1: "animal" is not understood'),
        ("seal,Robbe\nseal,Siegel,add", "line 2: mark all"),
    ],
)
def test_a_bad_glossary_is_refused_by_its_line(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        glossary_of(tmp_path, rows)


@pytest.mark.parametrize(
    ("lang", "row", "key", "term"),
    [
        ("de", "Tote Bag,Die Tragetasche", "tote bag", Term("Tragetasche", "fem")),
        ("de", "the mug,DER Becher", "mug", Term("Becher", "masc")),
        ("de", "hoodie,Hoodie,der", "hoodie", Term("Hoodie", "masc")),
        ("de", "The Hague,Den Haag", "the hague", Term("Den Haag")),
        ("de", "race,Le Mans", "race", Term("Le Mans")),
        ("fr", "charger,L’adaptateur,m", "charger", Term("adaptateur", "masc")),
        ("fr", "earbuds,Les écouteurs", "earbuds", Term("écouteurs", None, True)),
    ],
)
def test_an_article_in_any_case_gives_the_gender(tmp_path, lang, row, key, term):
    assert glossary_of(tmp_path, row, lang)[key].terms == (term,)


def test_a_kept_name_leaves_the_word_its_entry(tmp_path):
    rows = "Apple,Apple\napple,Apfel,add\nDie Hard,Die Hard\nHoodie,Hoodie\nhoodie,Hoodie"
    glossary, kept = without_kept_terms(glossary_of(tmp_path, rows))
    assert kept == ["Apple", "Die Hard", "Hoodie"]
    assert [(entry.terms, entry.is_binding) for entry in glossary.values()] == [
        ((Term("Apfel"),), False),
        ((Term("Hoodie"),), True),
    ]


def test_a_server_is_told_of_irregular_plurals(tmp_path):
    glossary = glossary_of(tmp_path, "knife,Messer\nshelf,Regal\nfireman,Feuerwehrmann")
    text = "Firemen put knives on shelves."
    assert [mention.words for mention in mentions(glossary, text)] == [
        "Firemen",
        "knives",
        "shelves",
    ]


@pytest.mark.parametrize(
    ("rows", "source", "draft", "german"),
    [
        (
            "hoodie,Hoodie,m",
            "The hoodie is soft.",
            "Die Hoodie ist weich.",
            "Der Hoodie ist weich.",
        ),
        ("dog,Stofftier,n", "with two dogs", "mit zwei Hunden", "mit zwei Stofftieren"),
        ("dog,Tafelapfel,m", "We see dogs.", "Wir sehen Hunde.", "Wir sehen Tafeläpfel."),
        ("dog,Stofftier,n", "The dogs sleep.", "Die Hunden ruhen.", "Die Stofftiere ruhen."),
        ("monitor,Display,n", "The monitor cable", "Das Monitorkabel", "Das Display-Kabel"),
        ("dog,Spanier,m", "We see dogs.", "Wir sehen Hunde.", "Wir sehen Spanier."),
        ("dog,Zorbie,m", "We see dogs.", "Wir sehen Hunde.", "Wir sehen Zorbies."),
        ("dogs,die Kopfhörer", "with the dogs", "mit Dogs", "mit Kopfhörern"),
        ("glasses,die Brille", "Where are my glasses?", "Wo?", "Wo ist meine Brille?"),
        ("clutch,die Abendtasche", "Black leather clutch", "Kupplung", "Schwarze Lederabendtasche"),
        (
            "hoodie,Hoodie,m",
            "The hoodie pocket has a zip.",
            "Die Kapuze hat einen Reißverschluss.",
            "Die Hoodie-Tasche hat einen Reißverschluss.",
        ),
        (
            "waterproof,wetterfest",
            "A waterproof coat for sale.",
            "Ein dichter Mantel zum Verkauf.",
            "Ein wetterfester Mantel zum Verkauf.",
        ),
        (
            "mug,Becher,m\ntote bag,Tragetasche,f",
            "The mug is in the tote bag.",
            "Die Tasse ist im Beutel.",
            "Der Becher ist in der Tragetasche.",
        ),
    ],
)
def test_a_term_goes_in_with_its_gender_number_and_case(placed, rows, source, draft, german):
    assert placed(rows, source, draft) == (german, ())


def test_later_french_words_agree_with_a_term(placed):
    for rows, source, french in (
        ("mug,chope,f", "The white mug is broken.", "La chope blanche est brisée."),
        ("light,léger", "The shoes are light.", "Les chaussures sont légères."),
    ):
        assert placed(rows, source, "Le mug blanc est brisé.", "fr") == (french, ())


@pytest.mark.parametrize(
    ("source", "note"),
    [
        (
            "They seal the box.",
            '"seal" is not in the translation, since the word seems to be a verb',
        ),
        ("Seal Island", '"Seal" is not in the translation'),
        ("A seal pup", '"seal" is not in the translation'),
    ],
)
def test_a_term_that_is_not_placed_gets_a_note(placed, source, note):
    assert placed("seal,Robbe,f", source, "Etwas.") == (
        "Etwas.",
        (f"the glossary's term for {note}",),
    )


def test_one_mention_of_a_term_does_not_answer_for_two_uses(placed):
    _, notes = placed("seal,Robbe,f", "The seal rests, and they seal the box.", "Die Robbe ruht.")
    assert len(notes) == 1


def test_an_added_term_needs_only_to_be_shown_as_well_as_the_dictionarys(ready, tmp_path):
    (tmp_path / "terms.csv").write_text("seal,Schleife,f,add")
    translator = ready.load(glossary=tmp_path / "terms.csv")
    for shown, german in (("both", "die Schleife"), ("Robbe", "die Robbe")):
        assert (
            translator.translate("We see the seal.", ready.photo(shown)).text
            == f"Wir sehen {german}."
        )


def test_the_page_keeps_a_name_beside_the_word(tmp_path):
    (own := tmp_path / "own.csv").write_text("apple,Apfel\nPear,Pear\n")
    with running(tmp_path, Shouter(), "--glossary", own) as client:
        for source, target in (
            ("Apple",) * 2,
            ("pear", "Birne"),
            ("plum", "Pflaume"),
            ("Plum",) * 2,
        ):
            client.send("POST", "/page/terms", json={"source": source, "target": target})
        table = client.send("GET", "/page/terms/table").content.decode().splitlines()[1:]
    targets = [line.split(",")[1] for line in table]
    assert targets == ["Apfel", "Pear", "Apple", "Birne", "Pflaume", "Plum"]
