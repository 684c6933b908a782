"""The ready translator's grammar, captions, dictionaries and downloads."""

import hashlib
import json
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from fairseq_mmt.captions.dictionaries.entries import noun_senses
from fairseq_mmt.captions.dictionaries.lexicon import Lexicon
from fairseq_mmt.captions.grammar import grammar_of
from fairseq_mmt.captions.grammar.base import Gap, Term
from tests.helpers.spacy_wheels import release_pipeline
from tests.helpers.tiny_ready import save_dictionary


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def term(text):
    noun, gender = text.split("/")
    return Term(noun, gender.removesuffix("pl").strip() or None, gender.endswith("pl"))


@pytest.mark.parametrize(
    ("lang", "sentence", "new", "modifiers", "expected"),
    [
        ("de", "mit einem [Pick/masc].", "Hacke/fem", 0, "mit einer Hacke."),
        ("de", "Das [Siegel/neut] fehlt", "Seehund/masc", 0, "Der Seehund fehlt|Den Seehund fehlt"),
        ("de", "für ihre alte, rote [Tasse/fem]", "Pokal/masc", 3, "für ihren alten, roten Pokal"),
        ("de", "Im kalten [Teich/masc]", "Pfütze/fem", 1, "In der kalten Pfütze"),
        ("de", "für eine solche [Note/fem]", "Fleck/masc", 0, "für einen solchen Fleck"),
        ("de", "Es gibt eine [Linie/fem]", "Abriss/masc", 0, "Es gibt einen Abriss"),
        ("de", "zur [Bank/fem]", "Ufer/neut", 0, "zum Ufer"),
        ("de", "mit schwarzem [Hut/masc]", "Mütze/fem", 1, "mit schwarzer Mütze"),
        ("de", "Rand eines [Tisches/masc]", "Glas/neut", 0, "Rand eines Glases"),
        ("de", "Männer spielen [Fußball/masc]", "Tennis/neut", 0, "Männer spielen Tennis"),
        ("de", "neben eurer [Bar/fem]", "Hase/masc", 0, "neben eurem Hase|neben eurem Hasen"),
        ("de", "Das sind viele [Dollar/pl]", "Böcke/masc pl", 0, "Das sind viele Böcke"),
        ("de", "mit [Senf/masc]", "scharfe Soße/fem", 0, "mit scharfer Soße"),
        ("de", "Rand des [Hutes/masc]", "Rotes Kreuz/neut", 0, "Rand des Roten Kreuzes"),
        ("de", "Rand des [Hutes/masc]", "Glas mit Stiel/neut", 0, "Rand des Glases mit Stiel"),
        ("de", "mit der [Tasse/fem]", "Power Bank/fem", 0, "mit der Power Bank"),
        ("de", "mit vier [Tassen/pl]", "Becher/masc pl", 1, "mit vier Bechern"),
        ("fr", "près du [sceau/masc]", "otarie/fem", 0, "près de l'otarie"),
        ("fr", "Mon nouveau [pic/masc]", "arc/masc", 1, "Mon nouvel arc"),
        ("fr", "à l’[arc/masc]", "nœud/masc", 0, "au nœud"),
        ("fr", "le [pic/masc]", "hache/fem", 0, "la hache|l'hache"),
    ],
)
def test_the_words_around_a_noun_agree_with_it(lang, sentence, new, modifiers, expected):
    before, old, after = sentence.replace("]", "[").split("[")
    found = grammar_of(lang).fillings(Gap(before, term(old), after, modifiers, True), term(new))
    assert [filled.text for filled in found] == expected.split("|")


def test_the_source_tells_a_subject_from_an_object():
    for role, opening in (("subject", "Ihr Hut"), ("object", "Ihren Hut")):
        gap = Gap("Ihr ", term("Kleid/neut"), "", 0, True, role)
        assert [each.text for each in grammar_of("de").fillings(gap, term("Hut/masc"))] == [opening]


@pytest.mark.parametrize(
    ("lang", "sentence", "new", "is_stale"),
    [
        ("de", "mit dem [Pin/masc], den ich sah", "Nadel/fem", True),
        ("de", "mit dem [Pin/masc], den ich sah", "Stift/masc", False),
        ("de", "Eine der [Orgeln/fem pl]", "Organe/neut pl", True),
        ("de", "Der [Pin/masc] fehlt", "Nadel/fem", False),
        ("fr", "l'un des [sceaux/masc pl]", "otaries/fem pl", True),
        ("fr", "un petit [pic/masc]", "pioche/fem", True),
        ("fr", "Le [pic/masc] est lourd", "pioche/fem", True),
    ],
)
def test_far_words_that_may_agree_are_left_to_the_translator(lang, sentence, new, is_stale):
    before, old, after = sentence.replace("]", "[").split("[")
    gap = Gap(before, term(old), after, before.count("petit"), True)
    fillings = grammar_of(lang).fillings(gap, term(new))
    assert {filled.is_stale for filled in fillings} == {is_stale}


def test_a_relative_pronoun_is_not_taken_for_an_article():
    gap = Gap("Ein Mann, der ", term("Ball/masc"), " spielt", 0, has_determiner=False)
    (found,) = grammar_of("de").fillings(gap, term("Tuba/fem"))
    assert found.text == "Ein Mann, der Tuba spielt"


def test_each_layout_of_an_entry_gives_its_nouns():
    def senses(*entries):
        return [[each.text for each in sense] for sense in noun_senses(entries, "bat")]

    tagged = 'bat /b/\n [Br.] Schläger <masc> [sport] , Keule <fem, neut>\n  "a bat"  - ein Stock\n'
    assert senses(tagged, "bat /b/\nschlägt\n", "bat. /b/\nAkku <masc>\n") == [
        ["Schläger", "Keule"],
        ["schlägt"],
    ]
    assert senses("bat /b/\n1. chauve‐souris\n2. batte, bâton\n") == [
        ["chauve-souris"],
        ["batte", "bâton"],
    ]
    assert senses("bat <n>\n [tech] pálka\n", "bat <v>\nodpálit\n") == [["pálka"]]
    assert senses("bat /b/ <n>\nmaza\na stick, of wood\n") == [["maza"]]
    assert senses("bat /b/ <n>\nmaza 2.\na stick\n 3.\na club\n") == [["maza"]]
    assert senses("bat /b/ <N>\n1. बल्ला, चमगादड़\n", "bat <VT>\n1. मारना\n") == [["बल्ला", "चमगादड़"]]
    assert senses("bat /b/\n\nνυχτερίδα, ρόπαλο\n") == [["νυχτερίδα", "ρόπαλο"]]
    sections = "bat /b/\nI.  <N> 1.  [zool]  nietoperz\n 2.  kij\nII.  <V> 1.  uderzać\n"
    assert senses(sections) == [["nietoperz"], ["kij"]]
    assert senses("Bat /b/\nخفاش، مضرب\n") == [["خفاش", "مضرب"]]


def test_czech_entries_with_no_part_of_speech_count_unless_they_are_verbs(tmp_path):
    lines = ("bat <v>\nodpal", "bat\npálka", "bat <n>\nnetopýr", "bat\nmrknout", "bat\nnehet")
    dictionary = save_dictionary(tmp_path, [("bat", f"{line}\n") for line in lines], "eng-ces")
    senses = Lexicon([str(dictionary)], "cs", grammar_of("cs")).senses("bat", "bat", False)
    assert [term.text for (term,) in senses] == ["pálka", "netopýr", "nehet"]


def test_a_thin_dictionary_says_so(tmp_path, capsys):
    Lexicon([str(save_dictionary(tmp_path))], "de", grammar_of("de")).warn_if_thin("en")
    assert "0% of common words" in capsys.readouterr().err


@pytest.mark.parametrize(
    "forms",
    [
        "bal:bals",
        "cheval:chevaux",
        "pneu:pneus",
        "feu:feux",
        "hibou:hiboux",
        "trou:trous",
        "vitrail:vitraux",
        "rail:rails",
        "œil:yeux",
        "nez:nez",
        "chauve-souris:chauves-souris",
        "tire-bouchon:tire-bouchon",
        "pomme_de_terre:pommes_de_terre",
        "feu_rouge:feux_rouges",
        "haut-parleur:haut-parleurs",
    ],
)
def test_french_plurals(forms):
    singular, plural = forms.replace("_", " ").split(":")
    assert grammar_of("fr").plural(Term(singular)).text == plural


def test_every_synonym_and_a_plural_lead_through_to_french(tmp_path):
    german = [("pin", "pin\nPin <masc>, Anstecker <masc>, Brosche <fem>, Kegel <pl>\n")]
    onward = [("brosche", "Brosche <n>\nbroche\n"), ("kegel", "Kegel <n>\nquille\n")]
    name = f"{save_dictionary(tmp_path, german)}+{save_dictionary(tmp_path, onward, 'deu-fra')}"
    senses = Lexicon([name], "fr", grammar_of("fr")).senses("pin", "pin", False)
    assert senses == [(Term("broche"),), (Term("quilles", None, True),)]


def test_a_small_dictionary_borrows_senses_and_genders(tmp_path):
    direct = [("seal", "seal /s/\n1. sceller\n2. sceau\n")]
    onward = [("robbe", "Robbe /r/ <n, fem>\nphoque\nein Tier\n")]
    back = [("sceller", "sceller <v>\nsiegeln\n"), ("phoque", "phoque <n, masc>\nRobbe\n")]
    names = [
        str(save_dictionary(tmp_path, direct, "eng-fra")),
        f"{save_dictionary(tmp_path)}+{save_dictionary(tmp_path, onward, 'deu-fra')}",
        str(save_dictionary(tmp_path, back, "fra-deu")),
    ]
    senses = Lexicon(names, "fr", grammar_of("fr")).senses("seals", "seal", True)
    assert senses == [(Term("sceaux", None, True),), (Term("phoques", "masc", True),)]


@pytest.fixture
def server(tmp_path, ready, monkeypatch):
    """Serves the test's folder in place of freedict.org and spaCy's releases."""
    served = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=served.serve_forever, args=(0.01,)).start()
    url = f"http://127.0.0.1:{served.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MMT_FREEDICT_URL", f"{url}/catalogue.json")
    monkeypatch.setenv("MMT_SPACY_URL", url)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield url
    served.shutdown()
    served.server_close()


def test_first_use_fetches_and_checks_and_then_needs_no_network(ready, server, tmp_path):
    import spacy

    with tarfile.open(tmp_path / "words.tar.xz", "w:xz") as archive:
        for path in ready.folder.glob("eng-deu.*"):
            archive.add(path, f"eng-gsw/{path.name}")
    release_pipeline(spacy.blank("en"), "en_tiny", tmp_path)

    def download(checksum, dictionary="eng-gsw", tagger="en_tiny"):
        listed = {"platform": "dictd", "URL": f"{server}/words.tar.xz", "checksum": checksum}
        catalogue = [{"software": {}}, {"name": "eng-gsw", "releases": [listed]}]
        (tmp_path / "catalogue.json").write_text(json.dumps(catalogue))
        flags = (*ready.flags[:3], ready.flags[4], "--dictionary", dictionary, "--tagger", tagger)
        return ready.command("download", "en-de", *flags)

    checksum = hashlib.sha512((tmp_path / "words.tar.xz").read_bytes()).hexdigest()
    assert "does not match" in download("0").err
    assert "apt install dict-freedict-eng-gsw" in download("0").err
    assert "FreeDict has no dictionary eng-nds" in download(checksum, "eng-nds").err
    failed = download(checksum, tagger="en_gone")
    assert "Fetching FreeDict's dictionary eng-gsw" in failed.err
    assert " -m spacy download en_gone" in failed.err
    assert download(checksum).status == 0
    again = download("0")
    assert again.status == 0 and "Fetching" not in again.err
    found = ready.load(dictionary="eng-gsw").translate("We see the seal.", ready.photo("Robbe"))
    assert found.text == "Wir sehen die Robbe."
