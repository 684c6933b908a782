"""The data and the model that the measurements use."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.processes import mmt
from fairseq_mmt.databin.stored.databin import DataBin

# Its features have the sizes of the paper's ResNet-152.
FEATURE_NETWORK = "resnet50.a1_in1k"


@dataclass(frozen=True)
class Setting:
    data: Path
    out: Path
    other: Path | None = None  # a checkout to compare with
    rounds: int = 2  # of each training

    @property
    def corpus(self) -> list[object]:
        entities = self.data / "flickr30k_entities/annotations.zip"
        return [
            "--multi30k",
            self.data / "multi30k",
            "--entities",
            entities,
            "-s",
            "en",
            "-t",
            "de",
        ]

    @property
    def images(self) -> Path:
        return self.data / "flickr30k_images"

    @property
    def image_flags(self) -> list[object]:
        return ["--images", self.images, self.data / "flickr30k_test_2016"]

    @property
    def extraction(self) -> list[object]:
        flags = ["--backbone", FEATURE_NETWORK, "--region-mode", "roi", "--autocast", "auto"]
        return [*flags, *self.image_flags, "--cache", "runs/multi30k/cache"]

    def make_text(self) -> None:
        """``photos`` and ``subwords`` hold the sentences with a photograph, and all words."""
        full, photos, subwords = (self.out / name for name in ("full", "photos", "subwords"))
        subset = [*self.corpus, *self.image_flags, "--only-with-images"]
        dictionaries = ["--srcdict", full / "dict.en.txt", "--tgtdict", full / "dict.de.txt"]
        for databin, flags in (
            (full, self.corpus),
            (photos, [*subset, *dictionaries]),
            (subwords, [*subset, "--bpe", 10000]),
        ):
            if not databin.exists():
                mmt("prepare", *flags, "--destdir", databin)

    def make_features(self) -> None:
        for databin in (self.out / "photos", self.out / "subwords"):
            if not DataBin.open(databin).manifest.cca:
                mmt("vectors", databin, "en_core_web_lg")
                mmt("extract", databin, "--features", "regions", "grid", "pooled", *self.extraction)
                mmt("cca", databin)

    def make_model(self) -> None:
        flags = ["--system", "text_only", "--train-flags=--max-epoch 1", "--splits", "valid"]
        mmt("run", self.out / "full", *flags, "--out", self.out / "one-epoch")
