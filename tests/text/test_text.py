"""The codec: from raw text to pieces and back, and where it is stored."""

import io
import pickle

import pytest
from fairseq.data.data_utils import post_process
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import SentencePieceTrainer

from fairseq_mmt.common.checkpoints import RECORD_KEY, TEXT_KEY
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.tasks.loading import load_ensemble
from fairseq_mmt.text.codec import TextCodec, TextForm
from tests.helpers.places import ROOT

pytestmark = pytest.mark.quick
RELEASED = ROOT / "tests/released/v1/methods"


@pytest.fixture(scope="module", params=[None, "subword_nmt", "sentencepiece"])
def codec(request):
    model = io.BytesIO(b"#version: 0.2\nh a\nha t</w>\n" if request.param == "subword_nmt" else b"")
    if request.param == "sentencepiece":
        text = iter(["a hat at the tea"] * 9)
        SentencePieceTrainer.train(
            sentence_iterator=text,
            model_writer=model,
            vocab_size=12,
            hard_vocab_limit=False,
            minloglevel=2,
        )
    form = TextForm(
        source_lang="en", target_lang="en", tokenizer="multi30k", subwords=request.param
    )
    return form.codec(model.getvalue())


def test_raw_text_comes_back_lower_cased(codec):
    words = codec.source.words('The "Hat" he hates.')
    assert words == ("the", "&quot;", "hat", "&quot;", "he", "hates", ".")
    pieces = codec.pieces(words)
    assert (len(pieces) > len(words)) == bool(codec.subwords)
    assert codec.target.text(codec.words_of_pieces(pieces)) == 'the "hat" he hates.'


@given(st.lists(st.sampled_from(["h@@", "at", "▁", "▁a", "t", "@@"]), max_size=6))
def test_any_output_is_joined_as_fairseq_joins_it(codec, pieces):
    expected = post_process(" ".join(pieces), codec.subwords)
    assert codec.words_of_pieces(pieces) == tuple(expected.split())


def test_it_survives_being_stored_and_sent_to_a_loader(codec):
    codec.pieces(["hat"])
    assert TextCodec.checked(codec.model_dump(mode="json")) == codec
    assert pickle.loads(pickle.dumps(codec)) == codec


def test_a_checkpoint_stores_it_and_warns_of_other_subwords(capsys):
    (model,), _, _ = load_ensemble([RELEASED / "mmt_gru.pt"], RELEASED / "data-bin", None)
    record = model.state_dict()[RECORD_KEY]
    assert TextCodec.checked(record[TEXT_KEY]) == DataBin.open(RELEASED / "data-bin").codec
    model.set_extra_state(record)
    assert not capsys.readouterr().err
    model.set_extra_state(
        record | {TEXT_KEY: model.codec.codec(b"#version: 0.2\na b").model_dump(mode="json")}
    )
    assert "split words into pieces differently" in capsys.readouterr().err
