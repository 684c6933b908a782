"""Automatic links: the aligner, their scores, and detect with tiny untrained detectors."""

import shutil

import numpy as np
import pytest
from PIL import Image

from fairseq_mmt import Box, Region
from fairseq_mmt.common.sentence import Sentence
from fairseq_mmt.databin.steps.linking.aligner import align
from fairseq_mmt.databin.steps.linking.link_scores import score_links
from fairseq_mmt.databin.steps.linking.mentions import Mention, Tagger
from fairseq_mmt.vision.detectors import load_detector
from tests.helpers.commands import generate, hypotheses, mmt, mmt_refuses, train
from tests.helpers.files import records_of, write
from tests.helpers.tiny_detector import save_tiny_detector


def shown(databin, link_set="auto", split="valid"):
    return records_of(
        mmt("inspect", databin, "--split", split, "--link-set", link_set, "--json").out
    )


def test_the_aligner_takes_the_nearest_label_and_then_the_largest_box():
    vectors = {
        "man": [1, 0],
        "person": [0.8, 0.6],
        "hat": [0, 1],
        "sun": [-0.6, 0.8],
        "odd": [0, 0],
    }
    small, large, hat = Box(0, 0, 5, 5), Box(0, 0, 9, 9), Box(0, 0, 2, 2)
    boxes = [Region(small, "person"), Region(large, "person"), Region(hat, "sun hat")]
    nouns = [Mention((at,), at) for at in range(3)]
    found = align(["man", "hat", "odd"], nouns, boxes, lambda word: np.array(vectors[word]))
    assert [(region.box, region.heads) for region in found] == [(large, (0,)), (hat, (1,))]


def test_a_link_is_right_by_its_overlap_with_the_union_of_true_boxes():
    def sentence(size, *links):
        regions = tuple(Region(Box(*box), "", (head,), (head,)) for head, box in links)
        return Sentence(tuple("abcd"), "1.jpg", size, regions)

    truth = sentence((10, 10), (0, (0, 0, 1, 10)), (0, (7, 0, 8, 10)), (1, (0, 0, 2, 2)))
    guess = sentence((20, 20), (0, (0, 0, 8, 20)), (1, (0, 0, 1, 4)), (3, (0, 0, 9, 9)))
    found = score_links([(truth, guess), (truth, sentence(None))])
    assert (found.recall, round(found.precision), found.whole_picture) == (50, 33, 50)


def test_the_tagger_finds_nouns_and_noun_phrases(tagger):
    words = ["a", "young", "man", "holds", "it", "near", "the", "red", "car", "."]
    nouns, phrases = (next(Tagger("en_core_web_md", "en", way).mentions([words])) for way in (0, 1))
    assert nouns == [Mention((2,), 2), Mention((8,), 8)]
    assert phrases == [Mention((0, 1, 2), 2), Mention((6, 7, 8), 8)]


def test_phrases_get_boxes_and_labels_from_the_list(small_databin, open_detector, tmp_path):
    sharded = shutil.copytree(small_databin, tmp_path / "sharded")
    flags = (
        "--detector",
        open_detector,
        "--labels",
        write(tmp_path / "labels", "Man", "Toy (Old)"),
    )
    mmt("detect", small_databin, *flags, "--threshold", 0)
    records = shown(small_databin)
    assert all(record["regions"] for record in records)
    assert {r["label"] for record in records for r in record["regions"]} <= {"man", "toy old"}
    for shard in (0, 1):
        mmt("detect", sharded, *flags, "--num-shards", 2, "--shard-id", shard)
    mmt("detect", sharded, *flags, "--threshold", 0)
    assert shown(sharded, split="train") == shown(small_databin, split="train")
    assert mmt("score-links", sharded, "--json").json()["sentences"] == 9
    assert "best F1" in mmt("detect", sharded, *flags, "--splits", "valid", "--tune-threshold").out


def test_owlv2_gives_the_boxes_of_its_own_post_processing(tmp_path):
    """It pads a picture to a square, so its boxes are shares of the longer side."""
    from transformers import AutoProcessor, Owlv2ForObjectDetection

    save_tiny_detector(folder := tmp_path / "owlv2", "Owlv2")
    photo = Image.effect_mandelbrot((120, 80), (-2, -1, 1, 1), 20).convert("RGB")
    (found,) = load_detector(str(folder), 0, cpu=True).phrases(photo, photo.size, ["a"], ["a hat"])
    processor = AutoProcessor.from_pretrained(folder)
    inputs = processor(text=[["a hat"]], images=photo, return_tensors="pt", max_length=16)
    outputs = Owlv2ForObjectDetection.from_pretrained(folder)(**inputs)
    (theirs,) = processor.image_processor.post_process_object_detection(outputs, 0, [(80, 120)])
    best = theirs["scores"].argmax()
    expected = np.clip(theirs["boxes"][best].tolist(), 0, [120, 80, 120, 80])
    assert found.box == pytest.approx(expected, abs=0.1)
    assert found.score == pytest.approx(theirs["scores"][best].item(), abs=1e-4)


def test_a_model_trains_on_automatic_links_alone(small_corpus, databin, open_detector, tmp_path):
    for split in ("train", "valid", "test"):
        for lang in ("en", "de"):
            shutil.copy(small_corpus / f"{split}.{lang}", tmp_path)
        records = records_of((small_corpus / f"{split}.jsonl").read_text())
        write(tmp_path / f"{split}.jsonl", *({"image": each["image"]} for each in records))
    data = tmp_path / "data"
    prefixes = [
        w for split in ("train", "valid", "test") for w in (f"--{split}pref", tmp_path / split)
    ]
    mmt(
        "prepare",
        "-s",
        "en",
        "-t",
        "de",
        *prefixes,
        "--images",
        small_corpus / "images",
        "--destdir",
        data,
    )
    mmt("vectors", data, databin.parent / "vectors.bin")
    mmt("detect", data, "--linker", "labels", "--detector", open_detector, "--threshold", 0)
    train(data, tmp_path, "mmt_gru_explicit_proj", "--link-set", "auto", "--max-epoch", 1)
    result = generate(data, tmp_path / "checkpoint_last.pt", "--max-len-b", 5)
    assert len(hypotheses(result)) == 7 and "WITHOUT its pictures" not in result.out + result.err


@pytest.mark.downloads
def test_the_papers_aligner_on_a_real_detector(real, multi30k, tmp_path, tagger):
    photos = real / "flickr30k_images"
    records = [r for r in shown(multi30k, "human") if (photos / r["image"]).exists()]
    chosen = [r for r in records if r["words"][:2] == ["a", "man"]][:3]
    write(tmp_path / "p.jsonl", *chosen)
    for lang in ("en", "de"):
        write(tmp_path / f"p.{lang}", *(" ".join(record["words"]) for record in chosen))
    data = tmp_path / "data"
    mmt("prepare", "-s", "en", "-t", "de", "--trainpref", tmp_path / "p", "--destdir", data)
    vectors = write(tmp_path / "v.vec", "man 1 0", "person 1 0")
    mmt("detect", data, "--linker", "labels", "--images", photos, "--vectors", vectors)
    found = mmt("score-links", data, "--split", "train", "--json").json()
    assert found["links"] >= 3 and found["precision"] > 50
    closed = ("--detector", "facebook/detr-resnet-50", "--images", photos)
    assert "fixed classes" in mmt_refuses("detect", data, *closed)


def test_a_detector_that_cannot_be_had_is_one_error(small_databin):
    words = ("detect", small_databin, "--detector", "nobody/nothing")
    assert "cannot load" in mmt_refuses(*words, env={"HF_HUB_OFFLINE": "1"})
