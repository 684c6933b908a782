"""The letters that a pretrained translator's vocabulary lacks."""

import string

import pytest

from fairseq_mmt.text.letters import GAP, Speller

VOCABULARY = {*string.ascii_letters, *"äöüßÜéèàçêâ'.-"}  # about as T5's


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("de", "Äpfel aus Österreich und Ägypten"),
        ("de", "Ein Ölfass der Ärztekammerpräsidentin"),
        ("de", "Das Äußere der Umwelt-Ämter"),
        ("fr", "À Noël, sa sœur mange un œuf. Ça va. Être naïf"),
        ("fr", "Œufs de BŒUF"),
    ],
)
def test_the_word_list_gives_each_letter_back(lang, text):
    pieces = [c if c in VOCABULARY else "▁" if c == " " else "<unk>" for c in text.replace(",", "")]
    assert Speller(VOCABULARY, lang).text(pieces) == text.replace(",", "")


def test_the_source_spells_a_name_and_nothing_is_guessed():
    speller, pieces = Speller(VOCABULARY, "de"), ["▁N", "<unk>", "ezqx", "▁lacht"]
    assert speller.text(pieces, "Núñezqx laughs") == "Núñezqx lacht"
    assert speller.text(pieces) == f"N{GAP}ezqx lacht"
    assert speller.text(["▁", "<unk>", "▁5"], "Section 5") == f"{GAP} 5"


def test_a_fine_tuned_model_gets_its_letters_too():
    from fairseq_mmt.text.codec import TextCodec
    from fairseq_mmt.text.pretrained import PretrainedSide, PretrainedText, packed
    from tests.helpers.tiny_ready import tokenizer_of

    side = PretrainedSide(size=3, pad=0, eos=1, unk=2, prefix=[])
    codec = TextCodec(
        **{"source_lang": "en", "target_lang": "de", "tokenizer": "multi30k", "cased": True},
        subwords="sentencepiece",
        pretrained=PretrainedText(name="tiny", source=side, target=side),
        subword_model=packed(tokenizer_of(["für"])),
    )
    pieces = ["▁", "<unk>", *"pfel", "▁für", "▁", *"Zo", "<unk>", *"qx"]
    assert codec.text_of_pieces(pieces, "Apples for Zoëqx") == "Äpfel für Zoëqx"
    assert codec.words_of_pieces(pieces) == ("äpfel", "für", "zoqx")
