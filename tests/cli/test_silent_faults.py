"""Input and settings that would give a wrong result with no error."""

import gzip
import shutil
import unicodedata
from argparse import Namespace

import numpy as np
import pytest
import torch
from PIL import Image

from fairseq_mmt import InputError
from fairseq_mmt.common.files import read_text
from fairseq_mmt.databin.steps.importing.bottom_up import read_bottom_up
from fairseq_mmt.databin.steps.vector_sources import look_up
from fairseq_mmt.research.studies.spreadsheet import read_csv
from fairseq_mmt.text.codec import Tokenizer
from fairseq_mmt.text.meteor import Meteor
from tests.helpers.commands import mmt, mmt_refuses
from tests.helpers.files import lines_of, records_of, write
from tests.helpers.tiny_vision import tiny_network


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def scores(output, reference, *flags):
    return mmt("score", output, "--ref", reference, "--lang", "de", *flags, "--json").json()[0]


def test_decomposed_text_equals_composed_text(tmp_path):
    write(tmp_path / "p.en", decomposed("a big piñata here"))
    write(tmp_path / "p.de", decomposed("eine große piñata für zwölf"))
    region = {"box": [0, 0, 9, 9], "tokens": [2], "label": decomposed("piñata")}
    write(tmp_path / "p.jsonl", {"image": "a.jpg", "regions": [region]})
    flags = ("-s", "en", "-t", "de", "--trainpref", tmp_path / "p", "--tokenize")
    mmt("prepare", *flags, "--destdir", tmp_path / "data")
    (found,) = records_of(mmt("inspect", tmp_path / "data", "--split", "train", "--json").out)
    (region,) = found["regions"]
    assert found["words"][region["heads"][0]] == region["label"] == "piñata"
    composed = write(tmp_path / "composed", "eine große piñata für zwölf")
    assert scores(composed, tmp_path / "p.de")["bleu"] == pytest.approx(100)
    assert "piñata" in look_up(str(write(tmp_path / "v.vec", decomposed("piñata 1 2"))), ["piñata"])


@pytest.mark.parametrize("word", ["അവന്\u200dക്ക്", "می\u200cخواهم", "ẹ\u0300kọ\u0301"])
def test_joiners_and_marks_belong_to_their_word(word):
    assert Tokenizer("en").words(f"a {word}!") == ("a", word, "!")


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda text: text.encode("utf-16-le"), "line 1: there is a NUL"),
        (lambda text: text.encode("utf-16"), "line 1: this is not UTF-8"),
        (lambda text: gzip.compress(text.encode()), "packed with gzip"),
    ],
)
def test_another_encoding_is_named_as_the_cause(tmp_path, saved, message):
    (path := tmp_path / "words.vec").write_bytes(saved("2 2\nhat 1 0\ntree 0 1\n"))
    for read in (lambda: read_text(path), lambda: look_up(str(path), ["hat"])):
        with pytest.raises(InputError, match=message):
            read()


@pytest.mark.parametrize(("listed", "written"), [("Tasse", "tasse"), ("tasse", "Tasse")])
def test_the_letter_case_of_a_list_makes_no_difference(tmp_path, listed, written):
    reference = write(tmp_path / "ref", f"eine {written} hier")
    assert (
        scores(reference, reference, "--lta", write(tmp_path / "l", f"cup {listed} 0"))["lta"]
        == 100
    )


def test_vectors_with_old_mac_line_ends_are_refused(tmp_path):
    (tmp_path / "v.vec").write_bytes(b"2 2\rhat 1 0\rtree 0 1\r")
    with pytest.raises(InputError, match="CR alone"):
        look_up(str(tmp_path / "v.vec"), ["hat"])


def test_names_in_two_spellings_are_one(tmp_path, capsys):
    path = write(tmp_path / "a.csv", "rater,item,system,score", "a,1,base,10", "A,1.0,BASE,20")
    names = {(row["participant"], row["item"], row["system"]) for row in read_csv([path]).rows}
    assert names == {("a", "1", "base")}
    assert "BASE as base" in capsys.readouterr().err


def test_a_replaced_photograph_is_noticed_and_the_hint_mends_it(small_corpus, tmp_path):
    images, data = shutil.copytree(small_corpus / "images", tmp_path / "images"), tmp_path / "data"
    flags = ("--trainpref", small_corpus / "valid", "--images", images, "--destdir", data)
    mmt("prepare", "-s", "en", "-t", "de", *flags)
    mmt("extract", data, "--backbone", "builtin")
    draw = ("inspect", data, "--split", "train", "--line", 1, "--draw", tmp_path / "a.png")
    (images / "valid-1.png").touch()
    mmt(*draw)
    shutil.copy(images / "valid-2.png", images / "valid-1.png")
    report = ("report", data, "run", "--split", "train", "--output", tmp_path / "a.html")
    hint = mmt_refuses(*report)
    assert "valid-1.png" in mmt_refuses(*draw) and "valid-1.png" in hint
    mmt(*hint.partition("fairseq-mmt ")[2].split(), "--backbone", "builtin")
    mmt(*draw)


FAMILIES = "vit deit beit data2vec-vision vit_mae vit_msn dinov2 dinov2_with_registers dinov3_vit"


@pytest.mark.parametrize(
    "family",
    [
        *FAMILIES.split(),
        "clip_vision_model",
        "chinese_clip_vision_model",
        "siglip_vision_model",
        "ijepa",
    ],
)
def test_each_family_gives_its_own_vector_of_the_whole_picture(family, tmp_path):
    from fairseq_mmt.vision.feature_networks import load_feature_network

    theirs, pixels = tiny_network(family, tmp_path, torch.float16), torch.rand(2, 3, 32, 32)
    theirs.config.mask_ratio = 0.0
    ours = load_feature_network(str(tmp_path), torch.device("cpu"))
    output, found = theirs(pixel_values=2 * pixels - 1), ours(pixels)
    tokens = output.last_hidden_state
    wanted = {"siglip_vision_model": output.get("pooler_output"), "ijepa": tokens.mean(dim=1)}
    assert torch.allclose(found.pooled, wanted.get(family, tokens[:, 0]), atol=1e-4)
    assert found.grid.shape == (2, 16, 4, 4) and torch.equal(found.grid, ours(pixels).grid)


def test_other_families_are_refused_by_name(tmp_path):
    import transformers

    from fairseq_mmt.vision.detectors import load_detector
    from fairseq_mmt.vision.feature_networks import load_feature_network

    tiny_network("vitdet", tmp_path / "vitdet")
    with pytest.raises(InputError, match="is a vitdet"):
        load_feature_network(str(tmp_path / "vitdet"), torch.device("cpu"))
    transformers.OmDetTurboConfig().save_pretrained(tmp_path / "omdet")
    with pytest.raises(InputError, match="is a omdet-turbo"):
        load_detector(str(tmp_path / "omdet"), 400)


def test_grounding_dino_is_asked_with_a_full_stop(tmp_path, monkeypatch):
    import transformers

    from fairseq_mmt.vision.detectors import load_detector

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "hat", "dog"]
    words += [*map(str, range(len(words), 1012)), "."]  # the model knows BERT's ids
    for at, token in ((100, "[UNK]"), (101, "[CLS]"), (102, "[SEP]")):
        words[words.index(token)], words[at] = words[at], token
    write(tmp_path / "vocab.txt", *words)
    tokenizer = transformers.BertTokenizer.from_pretrained(tmp_path)
    pictures = transformers.GroundingDinoImageProcessor(size={"height": 64, "width": 64})
    transformers.GroundingDinoProcessor(pictures, tokenizer).save_pretrained(tmp_path)
    swin = transformers.SwinConfig(
        embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[2, 3, 4]
    )
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 1013}
    sizes = {"encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    config = transformers.GroundingDinoConfig(
        backbone_config=swin,
        text_config=text,
        d_model=32,
        num_queries=5,
        num_feature_levels=3,
        **sizes,
    )
    transformers.GroundingDinoForObjectDetection(config).save_pretrained(tmp_path)
    detector, asked = load_detector(str(tmp_path), 400), []
    detector._network.register_forward_pre_hook(
        lambda _, __, inputs: asked.append(inputs["input_ids"][0].tolist()), with_kwargs=True
    )
    found = detector.phrases(Image.new("RGB", (64, 64)), (64, 64), ["dog"], ["A hat"])
    assert asked == [[101, 7, 1012, 102], [101, 5, 6, 1012, 102]] and len(found) == 1


def test_weights_are_known_in_any_order(tmp_path):
    from fairseq_mmt.common.files import fingerprint
    from fairseq_mmt.vision.pretrained import WeightFingerprints

    weights = tiny_network("deit", tmp_path).state_dict()

    def known(names):
        return WeightFingerprints(Namespace(state_dict=lambda: {n: weights[n] for n in names}))

    def in_version_4(name):
        part = name.split(".")[-2:][0]
        is_layer = any(each.isdigit() for each in name.split("."))
        if is_layer:
            return 2, next(filter(str.isdigit, name.split("."))), part.startswith("layernorm_")
        late = "position" in name or "patch" in name
        return int(late) if name.startswith("embeddings") else 3, "", False

    now, old = known(weights), sorted(weights, key=in_version_4)
    assert now.matches(fingerprint(*(weights[name].numpy().tobytes() for name in old)), None)
    assert known(old).matches(now.ordered, None)
    assert known(reversed(weights)).matches(now.ordered, now.unordered)
    assert not known(old[1:]).matches(now.ordered, now.unordered)
    assert not known(old[1:]).matches(now.ordered, None)


def test_amp_steps_as_full_precision_does_and_survives_an_overflow():
    from fairseq.optim import AMPOptimizer

    from fairseq_mmt.optim.torch_adam import TorchAdam, TorchAdamConfig

    ours, plain = (torch.nn.Parameter(torch.tensor([1.0, -2.0])) for _ in range(2))
    inner = TorchAdam(TorchAdamConfig(weight_decay=0.1, lr=[0.1]), [ours])
    common = Namespace(fp16_init_scale=16384, min_loss_scale=1e-4)
    amp = AMPOptimizer(Namespace(optimizer=inner.cfg, common=common), [ours], inner)
    amp._grad_scaler = torch.amp.GradScaler("cpu", init_scale=16384)
    reference = torch.optim.Adam([plain], 0.1, weight_decay=0.1)
    for size in (0.1, 1e36, 5.0, 0.2):
        amp.zero_grad()
        amp.backward(size * ours.sum())
        amp.multiply_grads(0.5)
        overflows = not amp.clip_grad_norm(1.0).isfinite()
        amp.step()
        assert overflows == (size == 1e36)
        if not overflows:
            plain.grad = torch.full([2], size / 2)
            torch.nn.utils.clip_grad_norm_([plain], 1.0)
            reference.step()
        moments = inner.optimizer.state[ours]["exp_avg"], reference.state[plain]["exp_avg"]
        assert torch.allclose(ours, plain) and torch.allclose(*moments)
    assert amp.scaler.get_scale() == 8192


def test_torch_s_gru_is_kept_out_of_bf16_autocast(monkeypatch):
    from fairseq_mmt.modules import gru

    monkeypatch.setattr(gru, "runs_natively", lambda _: False)  # as on a GPU
    encoder, embeddings, mask = (
        gru.BidirectionalGru(4, 4, 1),
        torch.rand(2, 3, 4),
        torch.ones(2, 3) > 0,
    )
    with torch.autocast("cpu", torch.bfloat16):
        found = encoder(embeddings, mask)
    assert torch.equal(found, encoder(embeddings, mask))


def meteor_score(meteor, output, reference):
    return meteor.score(meteor.statistics([output], [[reference]]).sum(axis=0))


def test_meteor_with_a_space_in_its_path_and_the_user_s_java_settings(
    meteor_jar, tmp_path, monkeypatch
):
    (data := tmp_path / "my tools/data").mkdir(parents=True)
    jar = shutil.copy(meteor_jar, data.parent)
    plain = meteor_score(Meteor("ru", jar), "кошки", "кошка")
    (data / "paraphrase-ru.gz").write_bytes(gzip.compress("0.5\nдом\nздание\n".encode()))
    monkeypatch.setenv("_JAVA_OPTIONS", "-XX:+UseG1GC -Duser.language=de")
    whole = Meteor("ru", jar)
    # With the table, the weights are the jar's own.
    assert plain == meteor_score(whole, "кошки", "кошка") == pytest.approx(50)
    assert meteor_score(whole, "дом", "здание") > 0
    with pytest.raises(InputError, match='cannot normalise "da"'):
        Meteor("da", jar, normalize=True)


def test_long_sentences_are_scored_without_ter_or_refused(tmp_path):
    long, overlong = (
        write(tmp_path / str(n), "a", " ".join(map(str, range(n)))) for n in (1000, 1001)
    )
    assert scores(long, long).keys() & {"bleu", "ter"} == {"bleu"}
    for output, reference in ((long, overlong), (overlong, long)):
        assert "1001, line 2: " in mmt_refuses("score", output, "--ref", reference, "--lang", "de")


def test_reading_a_file_takes_memory_by_its_size(tmp_path):
    import tracemalloc

    path = write(tmp_path / "a.txt", "a hat")
    tracemalloc.start()
    read_text(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


def test_bottom_up_files_of_mcan_and_milvlg(small_databin, tmp_path):
    values, boxes = np.arange(10, dtype="f4").reshape(2, 5), np.array([[0, 0, 9, 9], [2, 2, 8, 8]])
    for name in lines_of(small_databin / "mmt/test/images.txt"):
        np.savez(tmp_path / f"{name}.npz", x=values.T, bbox=boxes, info={"objects_id": [1, 2]})
    (found,) = read_bottom_up(tmp_path, ["test-1"], [])
    assert np.array_equal(found.features, values)
    flags = ("--split", "test", "--features", "regions", "--link")
    flags += ("--label-names", write(tmp_path / "names", "a", "b", "c"))
    assert "the array objects_id" in mmt_refuses("import-features", small_databin, tmp_path, *flags)


def test_a_rounded_id_and_broken_json_are_refused(tmp_path):
    from fairseq_mmt.databin.corpora.visual_genome import convert_visual_genome
    from fairseq_mmt.research.studies.forms import read_texts

    with pytest.raises(InputError, match="line 1: a spreadsheet has rounded"):
        convert_visual_genome(
            write(tmp_path / "a.tsv", "1.2E+07\t1\t2\t9\t9\ta hat\tein hut"),
            str(tmp_path / "p"),
            "de",
        )
    with pytest.raises(InputError, match="not valid JSON"):
        read_texts("direct", write(tmp_path / "texts.json", "// mine", {"lang": "de"}))
