"""Clean and restore, with plain values in place of an engine."""

from collections import Counter

import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

from fairseq_mmt import InputError
from fairseq_mmt.captions.clean.captions import Cleaner
from fairseq_mmt.captions.values import Reader, span_marks

pytestmark = pytest.mark.quick
SMALL = Reader(
    True,
    str.isascii,
    lambda word: (
        1 + (word in ("baker", "nasa", "usb")) + (word.isupper() and word not in ("NASA", "USB"))
    ),
)


def cleaned(caption, target="de", reader=SMALL, keep=()):
    return Cleaner("en", target, reader, keep).clean(caption)


def translated(caption, *translations, **options):
    """In a translation, [ and ] mark the first span, and { and } the second."""
    found = cleaned(caption, **options)
    marks = str.maketrans("[]{}", "".join([*span_marks(0), *span_marks(1)]))
    pairs = zip(found.sentences, translations, strict=True)
    return found.joined([each.restored(text.translate(marks))[0] for each, text in pairs])


@pytest.mark.parametrize(
    ("caption", "sources"),
    [
        ("lazy saturday, i slept", "Lazy Saturday, I slept"),
        ("so glad that i slept all day", "so glad that I slept all day"),
        ("Red Leather Dog Collar With A Bell", "Red leather dog collar with a bell"),
        ("Tom Baker Opens Shop in Paris", "Tom Baker opens shop in Paris"),
        ("Slim USB Cable, Size M", "Slim USB cable, size M"),
        ("NASA TESTS A ROCKET IN TEXAS", "NASA tests a rocket in Texas"),
        ("Get FREE delivery", "Get free delivery"),
        ('A sign says "KEEP OUT" in red.', 'A sign says "KEEP OUT" in red.'),
        ("Lt. Col. Amy Cook, left, waves.", "Lieutenant Colonel Amy Cook, left, waves."),
        ("Seen on Tues., Nov. 3 in Reno, Nev.", "Seen on Tuesday, November 3 in Reno, Nev."),
        ("The U.S. government has 20 PCs.", "The U.S. government has 20 PCs."),
        ("We met Ms. Lee. The asst. coach left.", "We met Ms. Lee.|The asst. coach left."),
        ("Gen. Z shoppers wait.", "Gen. Z shoppers wait."),
        ('"Go home!" Lee said. We went.', '"Go home!" Lee said.|We went.'),
        ("@jo @al thanks a lot", "Thanks a lot"),
        ("@jo posted a photo", "X11 posted a photo"),
        ("Image: Two Dogs Playing", "Image: two dogs playing"),
        ("A car. Courtesy Car", "A car.|Courtesy car"),
        ("FILE - OSLO, NORWAY - MAY 4: Fans wait.", "Oslo, Norway|4 may|Fans wait."),
        ("A but\xadter\u200bfly on a red\u200b\ufeffrose", "A butterfly on a red rose"),
        ("Ｒｅｄ ﬂag and 𝐛𝐨𝐥𝐝 print", "Red flag and bold print"),
        (r"Soft wool.\nWash it.\tSee C:\new\top", "Soft wool.|Wash it.|See X11"),
        ("A cat [sic] on a {icon}table", "A cat [sic] on a X11 table"),
        ('[gallery ids="1,2"]Cats [code]a b[/code]', "Cats"),
        ("We ❤️ you and my 🐶 too", "We X11 you and my X12 too"),
        ("He sat. Sun fills the room.", "He sat.|Sun fills the room."),
        ("An 8 oz. jar holds 2 lbs. It is new.", "An 8-ounce jar holds 2 pounds.|It is new."),
        ("It came 2 in 3 races, 5 in. apart.", "It came 2 in 3 races, 5 inches apart."),
        ('A 15" laptop. It is 6\'1" away.', "A 15-inch laptop.|It is 6 feet 1 inch away."),
        ('He read "Catch 22" twice.', 'He read "Catch 22" twice.'),
        ("Open 9-5 pm, and at 12 a.m. Call us.", "Open 9:00-17:00, and at 0:00.|Call us."),
        ("Lunch at 12:30 PM", "Lunch at 12:30"),
        (
            'Dr. Lee of the U.S. Navy. "Stop!" he says.',
            'Dr. Lee of the U.S. Navy.|"Stop!" he says.',
        ),
        ("new week\r\nnew goals in the\ngym", "New week|New goals in the gym"),
        ("🌊 beach day 🌊 best trip ever #sea @jo", "Beach day|Best trip ever"),
        ("Out with @jo_1", "Out with X11"),
        ("Hi %s, see a.b/c_d.png or {{ x }}", "Hi X11, see X12 or X13"),
        ("{n} items, 50% sold, 20% off", "41 items, 50% sold, 20% off"),
        ("A cat. (Photo by Jo Wood/Getty Images)", "A cat."),
        ("A cat. REUTERS/Jo Wood", "A cat."),
        ("A cat on a wall © 2020 Jo Wood", "A cat on a wall"),
        ("A cat. Image courtesy of the Blue Museum.", "A cat."),
        ("Photo by the lake. (Left to right)", "Photo by the lake.|(Left to right)"),
        ("# Title here\n- one `a b`\n- 2 * 3 cats", "Title here|One X11|2 * 3 cats"),
        ("<p>One<br>two <img alt='a > b'></p><!-- no --><script>a b</script>", "One|Two|A > b"),
        ("AB-1234-XL 12/24 😀", ""),
    ],
)
def test_an_engine_gets_ordinary_sentences(caption, sources):
    found = cleaned(caption)
    assert "|".join(each.source.text for each in found.sentences) == sources and not found.notes


@pytest.mark.parametrize(
    ("caption", "translations", "expected"),
    [
        ("<b>Blue</b> hat", ["Chapeau [bleu]"], "Chapeau <b>bleu</b>"),
        ("<p><b>Blue hat.</b></p>", ["Blauer Hut."], "<p><b>Blauer Hut.</b></p>"),
        ("A <b><i>big</i></b> hat", ["Ein [{großer}] Hut"], "Ein <b><i>großer</i></b> Hut"),
        ("<b><i>Big</i></b> hat", ["Chapeau [{grand}]"], "Chapeau <b><i>grand</i></b>"),
        ("Go <b>on. Stop</b> now.", ["Geh [los.]", "[Halt] an."], "Geh <b>los. Halt</b> an."),
        ("A [red](a_(b)) **hat**", ["Ein [roter] {Hut}"], "Ein [roter](a_(b)) **Hut**"),
        ("Fish &amp; 2&nbsp;eggs", ["Fisch & 2 Eier <"], "Fisch &amp; 2&nbsp;Eier &lt;"),
        ("H<sub>2</sub>O &lt;3 you", ["X11 X12 dich"], "H<sub>2</sub>O &lt;3 dich"),
        ("WET STREET #rain", ["Nasse Straße."], "NASSE STRASSE #rain"),
        ("Get FREE bread", ["Es gibt [gratis] Brot"], "Es gibt GRATIS Brot"),
        ("Only 1,200 of 2.5 kg", ["Nur 1,200 zu 2.5 kg"], "Nur 1.200 zu 2,5 kg"),
        ("New in Android 14.1", ["Neu in Android 14.1"], "Neu in Android 14.1"),
        ("José eats 寿司.", ["Jose isst X11."], "José isst 寿司."),
        (
            "A [b]red[/b] [color=#f00]hat[/color]",
            ["[Roter] {Hut}"],
            "[b]Roter[/b] [color=#f00]Hut[/color]",
        ),
        ("We fly the big MAX now", ["Wir [fliegen die Max] nun"], "Wir fliegen die MAX nun"),
        ("Thanks *so* much", ["Vielen Dank"], "Vielen Dank"),
        ("<1>Red</1> hat", ["[Roter] Hut"], "<1>Roter</1> Hut"),
        ('![Hat](a.png "A hat")', ["[Hut]", "Ein Hut"], '![Hut](a.png "Ein Hut")'),
        ("A {0}red{1} hat", ["Ein [roter] Hut"], "Ein {0}roter{1} Hut"),
        ("%1$sRed hat", ["Roter Hut"], "%1$sRoter Hut"),
        ("My dog 🐶 sleeps", ["Mein [Hund] schläft"], "Mein Hund 🐶 schläft"),
        ("A hat for ¥1,200", ["Ein Hut für X11"], "Ein Hut für 1.200 ¥"),
        ("At https://a.de/{{ b c }}/d now", ["Jetzt X11"], "Jetzt https://a.de/{{ b c }}/d"),
        ("By @<b>jo</b> today", ["Heute von X11"], "Heute von @<b>jo</b>"),
        ('<a href="{{ "a" }}">Hats</a>', ["Hüte"], '<a href="{{ "a" }}">Hüte</a>'),
        (
            "See <a title='Big hat' id='a hat'>this</a> now",
            ["Sieh [das] an", "Jo's Hut"],
            "Sieh <a title='Jo&#x27;s Hut' id='a hat'>das</a> an",
        ),
        (
            "We have {n, plural, =0 {no dog} one {# dog} other {# dogs}} here.",
            ["Hier sind X11.", "Kein Hund", "1 Hund", "41 Hunde"],
            "Hier sind {n, plural, =0 {kein Hund} one {# Hund} other {# Hunde}}.",
        ),
        (
            "{g, select, f {Her {n, plural, other {# cats}}} other {{name}}}",
            ["Ihre X11", "41 Katzen"],
            "{g, select, f {Ihre {n, plural, other {# Katzen}}} other {{name}}}",
        ),
        ("Hello {name}!", ["Hallo!"], "Hallo! {name}"),
    ],
)
def test_all_comes_back_in_its_place(caption, translations, expected):
    assert translated(caption, *translations) == expected


@pytest.mark.parametrize(
    ("target", "written", "typeset"),
    [
        ("de", "Er rief: \"Das ist 'gut'!\"", "Er rief: „Das ist ‚gut‘!“"),
        ("de", "Es ist 12\" breit, wie Jens' Hut.", "Es ist 12\" breit, wie Jens' Hut."),
        ("fr", 'Il dit: "C\'est 5%!"', "Il dit\xa0: «\xa0C’est 5\xa0%\xa0!\xa0»"),
        ("fr", "À 19:30, « oui ».", "À 19:30, «\xa0oui\xa0»."),
        ("de", 'Ich gehe. "', "Ich gehe.“"),
        ("es", 'Dijo "sí".', 'Dijo "sí".'),
    ],
)
def test_a_small_translator_gets_the_targets_punctuation(target, written, typeset):
    assert translated("He said so.", written, target=target) == typeset


@pytest.mark.parametrize(
    ("caption", "reply"),
    [
        ("Open at 10.30", 'Ab 10.30\xa0Uhr "offen" .'),
        ("WET STREET", "Nasse Straße."),
        ("@jo nice 🙏", "@jo, schön🙏"),
        ("See: https://a.de/b", "Siehe: https://a.de/b"),
    ],
)
def test_a_language_models_reply_is_not_touched(caption, reply):
    assert translated(caption, reply, reader=Reader()) == reply


def test_a_language_with_more_plural_forms_gets_a_note():
    message = "{n, plural, one {# dog} other {# dogs}}"
    assert "few" in cleaned(message, "cs").notes[0] and not cleaned(message, "fr").notes


def test_what_cannot_be_placed_is_kept_with_a_note():
    (sentence,) = cleaned('See <a href="/x">our shop</a> at www.example.org now').sentences
    text, notes = sentence.restored("Siehe unseren Laden")
    assert '<a href="/x"></a>' in text and "www.example.org" in text and len(notes) == 2


def test_a_name_that_the_engine_knows_keeps_its_capitals_in_a_title():
    reader = SMALL._replace(knows_name={"Red Bull", "Game of Thrones"}.__contains__)
    (sentence,) = cleaned("Big Red Bull Can With Game of Thrones Print", reader=reader).sentences
    assert sentence.source.text == "Big Red Bull can with Game of Thrones print"


def test_a_kept_term_has_its_own_case():
    found = cleaned("An apple next to an Apple laptop", keep=["Apple"])
    assert found.sentences[0].source.text == "An apple next to an X11 laptop"


@pytest.mark.parametrize(
    "caption",
    ["Der Hund schläft auf dem Sofa.", "Deux enfants jouent dans le jardin", "Кошка спит", "a.PNG"],
)
def test_another_language_is_left_with_a_note(caption):
    found = cleaned(caption)
    assert (found.joined([]), len(found.notes)) == (caption, 1)


@pytest.mark.parametrize(
    "caption",
    ["gift", "Chicken tikka masala", "Angela Merkel in Berlin", "Pain au chocolat on a plate"],
)
def test_english_with_foreign_words_is_english(caption):
    assert cleaned(caption).sentences


@pytest.mark.parametrize(
    ("caption", "right", "wrong"),
    [
        ("He runs 40 yards.", "40 Yards", "40 Meter"),
        ("A 6 ft. pole", "ein 6-Fuß-Pfahl", "ein 6-Meter-Pfahl"),
        ("It is 95 degrees Fahrenheit.", "95 Grad Fahrenheit", "95 Grad"),
        ("It cost $2.5 billion.", "2,5 Mrd. Dollar", "2,5 Billionen Dollar"),
        ("It cost $5.00.", "fünf Dollar", "5 Euro"),
        ("At 7 pm", "um 19 Uhr", "um 7 Uhr"),
        ("1 dog and 12 cats", "ein Hund und zwölf Katzen", "ein Hund und 120 Katzen"),
        ("The 3rd of 25,000", "der dritte von 25 000", "der dritte von 25"),
        ("Coach Tom Baker waves.", "Trainer Tom Baker", "Trainer Tom Bäcker"),
        ("We met Mark Hill there.", "Mark Hills Freunde", "Mark Hügel"),
    ],
)
def test_facts_hold_for_a_right_translation_alone(caption, right, wrong):
    facts = cleaned(caption).sentences[0].source.facts
    assert all(regex.search(fact.pattern, right) for fact in facts)
    assert not all(regex.search(fact.pattern, wrong) for fact in facts)


def test_a_name_that_languages_translate_is_no_fact():
    (sentence,) = cleaned("He left the White House for the United States.").sentences
    german = "Er verließ das Weiße Haus in Richtung der Vereinigten Staaten."
    assert all(regex.search(fact.pattern, german) for fact in sentence.source.facts)


def test_a_word_keeps_its_position_among_the_captions_words():
    found = cleaned("😀 Gov. Lee. <b class='a b'>The</b> 3 oz. seal")
    sentence = found.sentences[1]
    assert found.position(sentence, sentence.source.text.index("seal")) == 8


def test_too_many_tags_are_refused():
    with pytest.raises(InputError, match="200 pairs of tags"):
        cleaned("<b>a</b> " * 201)
    with pytest.raises(InputError, match="10 messages"):
        cleaned("{a, select, b {" * 500 + "}}" * 500)


PIECES = [
    "a",
    "dog",
    "X11",
    "é",
    "São",
    "Sao",
    "東",
    "😀",
    "👩‍🚀",
    "#",
    "@",
    "7",
    ".",
    "!",
    "(",
    "'s",
]
PIECES += ["<b>", "</b>", "<i>", "</i>", "<p>", "**", "_", "[", "](u)", "{n}", "&amp;", "\ue000"]
PIECES += ["[b]", "[/b]", "{n, plural, one {", "} other {", "}}", '<a title="', '">', "\\n", "%s"]


@given(st.lists(st.sampled_from([*PIECES, *[" "] * 8, "\n"]), max_size=25).map("".join))
@example("é éé Sao, São")
def test_an_engine_that_copies_loses_no_character(caption):
    def printed(text):
        return Counter(regex.sub(r"""[\s'"„“‚‘]|&(?:amp|quot|[lg]t);|[&<>]""", "", text.lower()))

    for reader in (SMALL, Reader()):
        found, copies = cleaned(caption, reader=reader), []
        for each in found.sentences:
            text = each.source.text
            assert reader.can_read(text)
            marks = [
                pair
                for number, span in enumerate(each.source.spans)
                for pair in zip(span, span_marks(number), strict=True)
            ]
            for at, mark in sorted(marks, reverse=True):
                text = text[:at] + mark + text[at:]
            copies.append(each.restored(text)[0])
        assert printed(found.joined(copies)) == printed(caption)


@pytest.mark.parametrize(
    "long",
    ["1" * 9000, "1." + "9" * 9000, "1" + ",000" * 2000, "https://a.de/" + "a" * 9000, "Ab" * 4000],
    ids=["digits", "fraction", "groups", "address", "name"],
)
def test_no_long_stretch_of_a_caption_becomes_a_long_pattern(long):
    """Preparing a pattern takes time that grows with the cube of its longest literal."""
    caption = f"We met Dr. Tom {long} here."
    (sentence,) = cleaned(caption).sentences
    assert sentence.source.facts
    for fact in sentence.source.facts:
        assert len(fact.pattern) < 400 and regex.search(fact.pattern, sentence.source.text)
    assert translated(caption, sentence.source.text) == caption


def test_a_credit_is_found_at_the_end_of_any_long_caption():
    words = "A dog runs (fast) " * 400
    (sentence,) = cleaned(f"{words}home (Photo: Jo Lee/AP)", reader=Reader()).sentences
    assert sentence.source.text == f"{words}home"


@pytest.mark.parametrize(
    ("caption", "source", "translation", "restored"),
    [
        ("A hat for $40¹", "A hat for X11", "Ein Hut für X11", "Ein Hut für $40¹"),
        ("A hat for $40<a>1</a>", "A hat for X11", "Hut für X11", "Hut für $40<a>1</a>"),
        ("A hat for <b>$19</b>99", "A hat for X11", "Hut für X11", "Hut für <b>$19</b>99"),
        ("A hat for $40[1](#a)", "A hat for X11", "Hut für X11", "Hut für $40[1](#a)"),
        ("A warm scarf¹ here", "A warm scarf here", "Ein [Schal] hier", "Ein Schal¹ hier"),
        ("A scarf<sup>2</sup> here", "A scarf here", "Ein [Schal] da", "Ein Schal<sup>2</sup> da"),
        ("It is a scarf.¹", "It is a scarf.", "Es ist ein [Schal.]", "Es ist ein Schal.¹"),
        ("<image>\nName it.", "Name it.", "Nenne's.", "<image>\nNenne's."),
        ("<image>Name it.", "Name it.", "Nenne es.", "<image>Nenne es."),
        ("Name it.<|image_1|>", "Name it.", "Nenne es.", "Nenne es.<|image_1|>"),
        (
            "It is at [0.1, 0.2, 0.5, 0.6].",
            "It is at X11.",
            "Bei X11.",
            "Bei [0.1, 0.2, 0.5, 0.6].",
        ),
    ],
)
def test_marks_join_neither_a_number_nor_a_word(caption, source, translation, restored):
    assert [sentence.source.text for sentence in cleaned(caption).sentences] == [source]
    assert translated(caption, translation) == restored
