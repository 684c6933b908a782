"""The check and its attempts, with plain values in place of an engine."""

import random

import numpy as np
import pytest

from fairseq_mmt import InputError
from fairseq_mmt.captions.check.attempts import checked
from fairseq_mmt.captions.check.coverage import Coverage
from fairseq_mmt.captions.check.faults import FATAL, Checker
from fairseq_mmt.captions.clean.captions import Cleaner
from fairseq_mmt.captions.engines.agreement import with_agreement
from fairseq_mmt.captions.values import Candidate, Reader, Task
from fairseq_mmt.captions.wishes import Wishes

pytestmark = pytest.mark.quick
WORDS = {
    "skillet": ["Pfanne"],
    "stove": ["Herd"],
    "kids": ["Kinder"],
    "boots": ["Stiefel"],
    "distribute": ["etw. austeilen"],
    "pitcher": ["Krug", "Pitcher"],
    "borrow": ["Bollerwagen", "etw. leihen"],
    "cotton": ["Baumwolle"],
    "cotton candy": ["Zuckerwatte"],
}


def task(caption, target="de", **wishes):
    (sentence,) = Cleaner("en", target, Reader()).clean(caption).sentences
    return Task(sentence.source, Wishes(**wishes))


def similarity(_, translation):
    return 0.1 if "Hotel" in translation else 0.4 if "Katze" in translation else 0.8


@pytest.fixture
def checker():
    coverage = Coverage(lambda word: WORDS.get(word, []), "en", "de")
    return Checker("en", "de", similarity, is_small=True, coverage=coverage)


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
        ("She eats cotton candy.", "Sie isst Baumwollbonbons.", '"cotton candy"'),
        ("Man in a boat", "Man in einem Boot", '"Man"'),
        ("A dog runs home.", "Eine Katze läuft heim.", "far from"),
        ("He left the U.S. in May.", "Er verließ die U.S.", "abbreviation"),
        ("A ring on a table", "Ein R\ufffdng auf einem Tisch", "letter"),
        ("LeapFrog toy", "SprungFrog Spielzeug", "LeapFrog"),
        (
            '"This is not what we had wanted," he said.',
            '"This is not what we had wanted", sagte er.',
            "not translated",
        ),
        (
            "A dog runs over the grass and jumps into a deep blue lake.",
            "Ein Hund rennt weg.",
            "half",
        ),
        ("We see X11.", "Wir sehen X11 X11.", "repeats"),
        ("We see 12 dogs.", "Wir sehen Hunde.", "number: the translation does not have 12"),
        ("Mayor Bill Stone waves.", "Bürgermeister Bill Stein winkt.", "name"),
        ("A skillet on the stove", "Ein Schal auf dem Herd", '"skillet"'),
    ],
)
def test_each_fault_has_its_note(checker, caption, translation, note):
    faults = checker.faults(task(caption), Candidate(translation, -0.4))
    first, *_ = (fault for fault in faults if fault.note)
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
        ("She eats cotton candy.", "Sie isst Zuckerwatte."),
        ("West, 41, sings.", "West, 41, singt."),
        ("A knight from Game of Thrones", "Ein Ritter aus Game of Thrones"),
        ("He sleeps at the Palms Hotel.", "Er schläft im Palms."),
        ("A cleric of WW1", "Ein Geistlicher des Ersten Weltkriegs"),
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


def test_a_word_that_was_left_in_english_is_neither_barred_nor_replaced(checker):
    copied = ["Eine Skillet steht hier."]
    verdict, asked = attempts(checker, "A skillet stands here.", copied, copied, copied)
    assert {(each.source.text, each.unwanted) for each in asked} == {("A skillet stands here.", ())}
    assert '"skillet" is not translated' in verdict.faults[0].note


def test_the_words_of_a_copied_sentence_are_barred(checker):
    verdict, asked = attempts(
        checker, "The old dog sleeps.", ["The old dog sleeps."], ["Der Alte schläft."]
    )
    assert "sleeps" in asked[1].unwanted and verdict.candidates[0].text == "Der Alte schläft."


@pytest.mark.parametrize(("score", "has_note"), [(-0.2, False), (-0.9, True)])
def test_a_low_score_gets_a_note(checker, score, has_note):
    faults = checker.faults(task("A dog runs."), Candidate("Ein Hund läuft.", score))
    assert ["unsure" in fault.note for fault in faults] == [True] * has_note


def test_a_candidate_that_drops_a_clause_gives_way_to_those_that_agree():
    texts = ["Er kam.", "Er kam, und dann ging er.", "Er kam und dann ging er weg."]
    beam = [Candidate(text, -0.3 - 0.05 * rank) for rank, text in enumerate(texts)]
    assert with_agreement(beam, 4)[-1].text == "Er kam."


@pytest.mark.parametrize(
    ("caption", "reply", "is_refused"),
    [
        ("AI is next", "Künstliche Intelligenz kommt als Nächstes", False),
        ("A MAGA hat", "Eine MAGA-Kappe („Make America Great Again“)", False),
        ("Great work!", "@a_very_long_handle @another_one Gute Arbeit!", False),
        ("A dog runs.", "Ein Hund läuft. Er sieht sehr glücklich aus.", True),
        ("A dog runs on a beach.", "Das Hotel liegt sehr zentral.", True),
    ],
)
def test_a_server_may_be_free_but_must_not_invent(caption, reply, is_refused):
    faults = Checker("en", "de", similarity).faults(task(caption), Candidate(reply))
    assert [fault.weight for fault in faults] == [FATAL] * is_refused


def test_the_engine_is_told_that_it_addressed_the_reader_wrongly():
    asked, answers = [], iter(["Prüfen Sie es.", "Prüfe es."])

    def translate(tasks):
        asked.extend(tasks)
        return [[Candidate(next(answers))]]

    wished = task("Check it.", formality="informal")
    (verdict,) = checked([wished], translate, Checker("en", "de"), 3)
    assert [each.was_misaddressed for each in asked] == [False, True]
    assert verdict.candidates[0].text == "Prüfe es."


def test_the_least_bad_is_delivered_but_never_an_invention(checker):
    invented = "Das Hotel liegt sehr zentral und hat ein gutes Frühstück."
    verdict, _ = attempts(checker, "We see 12 dogs.", [invented], ["Wir sehen Hunde."])
    assert [each.text for each in verdict.candidates] == ["Wir sehen Hunde."] and verdict.faults
    assert isinstance(attempts(checker, "We see dogs.", [invented], [invented])[0], InputError)


def test_a_slight_doubt_is_not_mended_with_an_unlikely_sentence(checker):
    candidates = [("Eine Kasserolle hier", -0.2), ("Pfanne hierher", -0.6)]
    verdict, _ = attempts(checker, "A skillet here", candidates)
    assert verdict.candidates[0].text == "Eine Kasserolle hier" and verdict.faults


def test_passing_over_hopeless_candidates_changes_no_verdict(checker):
    texts = ["Eine Pfanne auf dem Herd", "Ein Topf auf dem Herd", "Eine Pfanne am Ofen", "Ein Topf"]
    texts += ["Das Hotel ist sehr gut", "Eine Katze auf dem Herd"]
    chance, asked = random.Random(1), task("A skillet on the stove")
    for _ in range(200):
        scores = sorted((-chance.expovariate(2) for _ in range(4)), reverse=True)
        beam = [*map(Candidate, chance.sample(texts, 4), scores)]
        (one,), (all_four,) = (
            checked([asked], lambda _, b=beam: [b], checker, 1, n) for n in (1, 4)
        )
        assert (one.candidates, one.faults) == (all_four.candidates[:1], all_four.faults)


@pytest.mark.downloads
def test_a_sentences_vector_does_not_depend_on_its_batch():
    from fairseq_mmt.captions.meaning import MeaningModel
    from fairseq_mmt.captions.settings import SIMILARITY_MODEL

    try:
        meaning = MeaningModel(SIMILARITY_MODEL)
    except InputError as error:
        pytest.skip(str(error))
    texts = ["A dog runs.", "Two children fly a kite on a windy beach.", "A cat runs.", "seal"]
    alone = [meaning.vectors([text])[0] for text in texts]
    assert meaning.vectors(texts) == pytest.approx(np.array(alone), abs=1e-6)


@pytest.mark.downloads
def test_the_real_encoder_tells_a_translation_from_an_invention():
    from fairseq_mmt.captions.meaning import MeaningModel
    from fairseq_mmt.captions.settings import SIMILARITY_MODEL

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
