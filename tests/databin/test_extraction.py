"""Photographs as people have them, and their features."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from fairseq_mmt import Box, InputError
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.features import FeatureKind, read_features
from fairseq_mmt.databin.stored.links import LinkSet
from fairseq_mmt.vision import photos
from fairseq_mmt.vision.extractor import Extractor, Picture
from tests.helpers.commands import mmt, mmt_refuses
from tests.helpers.tiny_vision import tiny_network

BUILTIN = ("--backbone", "builtin", "--features", "regions", "pooled", "--crop-size", 64)


def features(databin, kind="regions", split="train"):
    values, rows = read_features(DataBin.open(databin), FeatureKind(kind, "human"), split, "a test")
    return values[rows]


def extracted(extractor, image, boxes, *kinds):
    return extractor.features([extractor.inputs(Picture(image, boxes), kinds)], kinds)


@pytest.fixture
def photo(small_corpus):
    return photos.load_photo(small_corpus / "images/train-1.png")


def test_each_row_is_of_its_own_box_also_on_a_squashed_photograph(
    small_databin, small_corpus, tmp_path
):
    for path in (small_corpus / "images").iterdir():
        Image.open(path).resize((320, 120), Image.Resampling.NEAREST).save(tmp_path / path.name)
    mmt("extract", small_databin, *BUILTIN, "--images", tmp_path)
    extractor, expected = Extractor("builtin", crop_size=64), []
    for sentence in LinkSet(DataBin.open(small_databin), "human").split("train"):
        image = photos.load_photo(small_corpus / "images" / sentence.image)
        for region in sentence.regions:
            expected.append(extracted(extractor, image.crop(region.box), [], "pooled")["pooled"][0])
    assert (features(small_databin) * np.array(expected)).sum(axis=-1).min() > 0.9


def test_siglip_runs_in_int8_unless_the_data_bin_has_exact_features(small_databin, tmp_path):
    tiny_network("siglip_vision_model", tmp_path / "siglip")
    flags = ("--backbone", tmp_path / "siglip", "--region-mode", "roi", "--splits", "train")
    exact, rounded = (shutil.copytree(small_databin, tmp_path / name) for name in "ab")
    mmt("extract", exact, *flags, "--autocast", "off")
    mmt("extract", rounded, *flags)
    before, near = features(exact), features(rounded)
    assert not np.array_equal(near, before) and np.allclose(near, before, atol=0.05)
    mmt("extract", exact, *flags)
    assert np.array_equal(features(exact), before)


def test_shards_and_a_broken_off_run_give_the_same_features(small_databin, small_corpus, tmp_path):
    whole, sharded = (shutil.copytree(small_databin, tmp_path / name) for name in "ab")
    mmt("extract", whole, *BUILTIN)
    for shard in (1, 0):
        mmt("extract", sharded, *BUILTIN, "--num-shards", 2, "--shard-id", shard)
    assert " 0/" not in mmt("extract", sharded, *BUILTIN).err

    images = shutil.copytree(small_corpus / "images", tmp_path / "images")
    (images / "train-69.png").write_bytes((images / "train-69.png").read_bytes()[:200])
    message = mmt_refuses("extract", small_databin, *BUILTIN, "--images", images)
    assert "train-69.png does not decode" in message
    assert DataBin.open(small_databin).manifest.features == {}
    shutil.copy(small_corpus / "images/train-69.png", images)
    mmt("extract", small_databin, *BUILTIN, "--images", images)
    for kind in ("regions", "pooled"):
        assert np.array_equal(features(whole, kind), features(sharded, kind))
        assert np.array_equal(features(whole, kind), features(small_databin, kind))


def test_a_killed_run_resumes_from_its_parts(small_databin):
    # A shard leaves what a kill leaves: some parts, and a data-bin that lists none of them.
    mmt("extract", small_databin, *BUILTIN, "--num-shards", 3)
    progress = mmt("extract", small_databin, *BUILTIN, "--splits", "train").err
    assert " 32/70" in progress and " 0/70" not in progress


@pytest.mark.parametrize(
    "cpu",
    [
        True,
        pytest.param(
            False, marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
@pytest.mark.downloads
def test_a_timm_resnet_gives_pool5_and_its_third_stage(photo, cpu):
    import timm

    box, kinds = Box(0, 0, *photo.size), ("regions", "grid", "pooled")
    found = extracted(Extractor("resnet18.a1_in1k", cpu=cpu), photo, [box], *kinds)
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    pixels = np.asarray(photo.resize((224, 224), Image.Resampling.BILINEAR)) / 255
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    stages = []
    network.layer3.register_forward_hook(lambda *hooked: stages.append(hooked[2].detach().clone()))
    pooled = network(torch.tensor(pixels).float().permute(2, 0, 1)[None]).detach()
    assert np.allclose(found["regions"][0], pooled, atol=0.02)
    assert np.allclose(found["pooled"][0], pooled, atol=0.02)
    assert np.allclose(found["grid"][0, 2 * 14 + 5], stages[0][0, :, 2, 5], atol=0.02)
    by_roi = extracted(Extractor("resnet18.a1_in1k", "roi", cpu=cpu), photo, [box], "regions")
    assert np.allclose(by_roi["regions"][0], pooled, atol=0.02)


@pytest.mark.downloads
def test_a_vision_transformer_gives_patches(photo):
    found = extracted(Extractor("facebook/dinov2-small"), photo, [], "patches", "pooled")
    assert found["patches"].shape == (1, 257, 384)
    assert np.array_equal(found["patches"][:, :1], found["pooled"])


def test_the_same_pixels_saved_another_way_load_the_same(photo, tmp_path):
    grey, turned = photo.convert("L"), Image.Exif()
    turned[0x0112] = 6
    ways = {
        "a é.WEBP": (photo, photo, {"lossless": True}),
        "alpha.png": (photo, photo.convert("RGBA"), {}),
        "palette.png": (photo, photo.quantize(), {}),
        "cmyk.tiff": (photo, photo.convert("CMYK"), {}),
        "turned.png": (photo, photo.rotate(90, expand=True), {"exif": turned}),
        "grey.png": (grey, grey, {}),
        "deep.png": (grey, Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), {}),
    }
    for name, (expected, image, options) in ways.items():
        image.save(tmp_path / name, **options)
        assert np.array_equal(photos.load_photo(tmp_path / name), expected.convert("RGB")), name


def test_48_megapixels_load_and_more_than_the_limit_do_not(tmp_path):
    Image.new("L", (8000, 6000)).save(tmp_path / "large.JPG", "JPEG")
    assert photos.load_photo(tmp_path / "large.JPG").size == (8000, 6000)
    Image.new("1", (12_000, 10_001)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="over 120 megapixels"):
        photos.load_photo(tmp_path / "huge.png")
