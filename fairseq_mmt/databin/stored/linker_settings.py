"""How automatic links are made. A data-bin and an exported model both record this."""

from dataclasses import dataclass
from pathlib import Path

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import read_lines

DETECTORS = {"phrases": "google/owlvit-base-patch32", "labels": "facebook/detr-resnet-50"}
MULTILINGUAL_MODEL = "google/siglip2-base-patch16-224"
# Chosen on val: see docs/research/own-corpus.md.
THRESHOLDS = {"phrases": 0.02, "labels": 0.5}
OPEN_LABELS_THRESHOLD = 0.05
MAX_LABELS = 5000
EVERYDAY_LABELS = tuple(
    """man, woman, boy, girl, baby, crowd, face, hair, hand, arm, leg, hat, helmet, glasses, shirt,
    jacket, dress, trousers, shorts, shoe, uniform, scarf, glove, bag, umbrella, dog, cat, horse,
    cow, sheep, bird, fish, bicycle, motorcycle, car, truck, bus, train, boat, airplane, cart, ball,
    bat, racket, skateboard, surfboard, ski, toy, guitar, drum, piano, trumpet, violin, microphone,
    camera, phone, computer, book, sign, flag, picture, tool, machine, rope, stick, box, table,
    chair, bench, bed, food, fruit, cup, bottle, bowl, building, wall, window, door, stairs, fence,
    bridge, street, floor, stage, tent, tree, flower, grass, rock, mountain, sand, snow, water,
    fire, sky""".replace(",", " ").split()
)


@dataclass(frozen=True)
class LinkerSettings:
    linker: str  # phrases, or the paper's labels
    detector: str
    labels: tuple[str, ...] = EVERYDAY_LABELS
    threshold: float | None = None  # None: the default for this linker and detector
    detector_size: int = 400
    tagger: str = "en_core_web_md"
    # Detectors read English. This model finds the label that a phrase in another language means.
    multilingual_model: str | None = None

    @classmethod
    def usual(cls, linker: str, lang: str) -> "LinkerSettings":
        if lang[:2] == "en":
            return cls(linker, DETECTORS[linker])
        model = MULTILINGUAL_MODEL if linker == "phrases" else None
        tagger = f"{lang[:2]}_core_news_md"
        return cls(linker, DETECTORS[linker], tagger=tagger, multilingual_model=model)


def read_labels(path: Path) -> tuple[str, ...]:
    lines = (" ".join(line.lower().split()) for line in read_lines(path))
    labels = tuple(dict.fromkeys(filter(None, lines)))
    if not 1 <= len(labels) <= MAX_LABELS:
        raise InputError(
            f"{path} must list 1 to {MAX_LABELS:,} labels, one a line, but has {len(labels):,}."
        )
    return labels
