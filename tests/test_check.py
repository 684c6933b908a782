"""The check and its attempts, with plain values in place of an engine."""

import pytest
from tiny_ready import save_dictionary

from fairseq_mmt import InputError
from fairseq_mmt.translator.ready.check.attempts import checked
from fairseq_mmt.translator.ready.check.coverage import Coverage
from fairseq_mmt.translator.ready.check.faults import FATAL, Checker
from fairseq_mmt.translator.ready.clean.captions import Cleaner
from fairseq_mmt.translator.ready.dictionaries.lexicon import Lexicon
from fairseq_mmt.translator.ready.grammar import grammar_of
from fairseq_mmt.translator.ready.values import Candidate, Reader, Task
from fairseq_mmt.translator.ready.wishes import Wishes

pytestmark = pytest.mark.quick
WORDS = {
    "skillet": "Pfanne <fem>",
    "stove": "Herd <masc>",
    "final whistle": "Schlusspfiff <masc>",
    "whistle": "Pfeifen <neut>",
    "kids": "Kinder <pl>",
    "boots": "Stiefel <pl>",
    "distribute": "etw. austeilen <v>",
    "pitcher": "Krug <masc>, Pitcher <masc>",
    "borrow": "Bollerwagen <masc>",
    "borrow sth.": "etw. leihen <v>",
    "the skillet": "Kap <neut>",
    "yours": "Ihr <masc>",
}


def task(caption, target="de", **wishes):
    (sentence,) = Cleaner("en", target, Reader()).clean(caption).sentences
    return Task(sentence.source, Wishes(**wishes))


@pytest.fixture
def checker(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    entries = [(word, f"{word} /x/\n{german}\n") for word, german in WORDS.items()]
    lexicon = Lexicon([str(save_dictionary(tmp_path, entries))], "de", grammar_of("de"))

    def similarity(_, translation):
        return 0.1 if "Hotel" in translation else 0.5

    return Checker("en", "de", similarity, Coverage(lexicon, "en", "de"))


@pytest.mark.parametrize(
    ("caption", "translation", "note"),
    [
        ("She blows out the candles.", "Sie blows out the candles.", "most of it is not"),
        (
            "A man holds a wrench in his hand.",
            "Ein Mann hält einen Wrench in der Hand.",
            '"wrench"',
        ),
        ("Sunday mood.", "Das Hotel liegt sehr zentral und ist sauber.", "invented"),
        ("Two people walk along a quiet road.", "Das Hotel liegt sehr zentral.", "invented"),
        ("They checked the seal.", "The seal is lying on the ice.", "invented"),
        ("A dog runs.", "", "empty"),
        ("Skillet, black", "Pfannen, schwarz", "is a plural"),
        ("A man with a big skillet", "Ein Mann mit großem Pfanne", "do not agree"),
        (
            "A dog runs over the grass and jumps into a deep blue lake.",
            "Ein Hund rennt weg.",
            "half",
        ),
        ("A dog runs fast.", "Ein Hund rennt rennt schnell.", 'repeats "rennt"'),
        ("We see 12 dogs.", "Wir sehen Hunde.", "number: the translation does not have 12"),
        ("Mayor Bill Stone waves.", "Bürgermeister Bill Stein winkt.", "name"),
        ("A skillet on the stove", "Ein Schal auf dem Herd", '"skillet"'),
        ("After the final whistle", "Nach dem letzten Pfeifen", '"final whistle"'),
        ("A big skillet", "Ein großer Gusspfanne", "do not agree"),
        ("Kids boots", "Kinder Stiefel", "one word"),
        ("A 12-inch skillet", "Ein 12-Zoll-Pfanne", "do not agree"),
        ("She blows out the candles.", "Sie bläsert die Kerzen aus.", "to be a word"),
    ],
)
def test_each_fault_has_its_note(checker, caption, translation, note):
    first, *_ = checker.faults(task(caption), Candidate(translation))
    assert note in first.note and (first.weight == FATAL) == (note in ("invented", "empty"))


@pytest.mark.parametrize(
    ("caption", "translation"),
    [
        ("2 dogs at the Eiffel Tower", "Zwei Hunde am Eiffelturm"),
        ("A baby in a T-shirt on a skateboard", "Ein Baby im T-Shirt auf einem Skateboard"),
        ('A sign says "Free Hugs".', 'Auf einem Schild steht "Free Hugs".'),
        ("Puppy love", "Welpenliebe"),
        ("Four kids", "Vier Kinder"),
        ("Sunday mood", "Sonntagsstimmung"),
        ("A very, very long day", "Ein sehr, sehr langer Tag"),
        ("We distribute skillets.", "Wir teilen Bratpfannen aus."),
        ("We borrow boots.", "Wir leihen Stiefel."),
        ("Here is the skillet.", "Hier ist die Pfanne."),
        ("Is this your stove?", "Ist das Ihr Herd?"),
        ("The pitcher waits.", "Der Pitcher wartet."),
        ("A man who cleans a skillet", "Ein Mann, der eine alte Pfanne putzt"),
    ],
)
def test_a_good_translation_raises_no_alarm(checker, caption, translation):
    assert checker.faults(task(caption), Candidate(translation)) == []


@pytest.mark.parametrize(
    ("lang", "wish", "caption", "translation", "is_wrong"),
    [
        ("de", "informal", "You can wash it.", "Sie können es waschen.", True),
        ("de", "informal", "Wash it.", "Waschen Sie es.", True),
        ("de", "informal", "They like you.", "Sie mögen dich.", False),
        ("de", "formal", "They like you.", "Sie mögen dich.", True),
        ("fr", "informal", "Wash it cold.", "Lavez-le à froid.", True),
        ("fr", "informal", "A date at home", "Un rendez-vous chez moi", False),
    ],
)
def test_the_reader_is_addressed_as_wished(lang, wish, caption, translation, is_wrong):
    faults = Checker("en", lang).faults(task(caption, lang, formality=wish), Candidate(translation))
    assert bool(faults) == is_wrong


def test_a_wish_that_cannot_be_checked_gets_a_note():
    wished = task("Show us your cat", "cs", formality="informal")
    assert Checker("en", "cs").unheard_wishes(wished)


def attempts(checker, caption, *answers):
    """The verdict, and the tasks that the engine got."""
    asked, left = [], list(answers)

    def translate(tasks):
        asked.extend(tasks)
        return [
            [
                Candidate(*each) if isinstance(each, tuple) else Candidate(each)
                for each in left.pop(0)
            ]
        ]

    return checked([task(caption)] * 2, translate, checker, len(answers))[1], asked


def test_the_first_candidate_that_passes_ends_the_search(checker):
    verdict, asked = attempts(
        checker, "We see 12 dogs.", ["Wir sehen Hunde.", "Wir sehen 12 Hunde."], []
    )
    assert (verdict.candidates[0].text, verdict.faults, len(asked)) == (
        "Wir sehen 12 Hunde.",
        [],
        1,
    )


def test_what_was_lost_is_put_in_by_force(checker):
    verdict, asked = attempts(
        checker, "He runs 40 yards.", ["Er läuft 40 Meter."], ["Er läuft X11."]
    )
    assert (asked[1].source.text, verdict.candidates[0].text) == (
        "He runs X11.",
        "Er läuft 40 Yards.",
    )
    copied = ["Eine Skillet steht hier."]
    verdict, asked = attempts(
        checker, "A skillet stands here.", copied, copied, ["Eine Pfanne steht hier."]
    )
    assert asked[1].unwanted == ("skillet",) and asked[2].source.text == "A Pfanne stands here."
    assert not verdict.faults


def test_the_engine_is_told_that_it_addressed_the_reader_wrongly():
    asked, answers = [], iter(["Prüfen Sie es.", "Prüfe es."])

    def translate(tasks):
        asked.extend(tasks)
        return [[Candidate(next(answers))]]

    wished = task("Check it.", formality="informal")
    (verdict,) = checked([wished], translate, Checker("en", "de"), 3)
    assert [each.was_misaddressed for each in asked] == [False, True]
    assert verdict.candidates[0].text == "Prüfe es."


def test_a_compound_that_was_written_apart_is_joined(checker):
    verdict, _ = attempts(checker, "Kids boots", ["Kinder Stiefel"])
    assert (verdict.candidates[0].text, verdict.faults) == ("Kinder-Stiefel", [])


def test_the_least_bad_is_delivered_but_never_an_invention(checker):
    invented = "Das Hotel liegt sehr zentral und hat ein gutes Frühstück."
    verdict, _ = attempts(checker, "We see 12 dogs.", [invented], ["Wir sehen Hunde."])
    assert [each.text for each in verdict.candidates] == ["Wir sehen Hunde."] and verdict.faults
    assert isinstance(attempts(checker, "We see dogs.", [invented], [invented])[0], InputError)


def test_a_slight_doubt_is_not_mended_with_an_unlikely_sentence(checker):
    candidates = [("Eine Kasserolle hier", -0.2), ("Pfanne hierher", -0.6)]
    verdict, _ = attempts(checker, "A skillet here", candidates)
    assert verdict.candidates[0].text == "Eine Kasserolle hier" and verdict.faults


@pytest.mark.downloads
def test_the_real_encoder_tells_a_translation_from_an_invention():
    from fairseq_mmt.translator.ready.meaning import MeaningModel
    from fairseq_mmt.translator.ready.settings import SIMILARITY_MODEL

    try:
        checker = Checker("en", "de", MeaningModel(SIMILARITY_MODEL).similarity)
    except InputError as error:
        pytest.skip(str(error))
    source = task("Two children fly a kite on a windy beach.")
    assert not checker.faults(
        source, Candidate("Zwei Kinder lassen am Strand einen Drachen steigen.")
    )
    invented = Candidate("Das Personal war freundlich und das Frühstück gut.")
    assert checker.faults(source, invented)[0].weight == FATAL
