"""Object detectors, through transformers: with fixed classes, or asked for any text."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.ops import box_convert, box_iou, nms

from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.precision import autocast, best_device, uses_bf16
from fairseq_mmt.common.sentence import Box
from fairseq_mmt.vision.folding import fold_frozen_norms
from fairseq_mmt.vision.pretrained import WeightFingerprints, load_pretrained

MAX_DETECTIONS = 100
_SAME_OBJECT = 0.5
_LONGEST_SIDE = 1333
_CACHED_QUERIES = 20_000
_BOXES_PER_QUERY = 10
Size = tuple[int, int]


class Detection(NamedTuple):
    box: Box
    label: str
    score: float


class Sighting(NamedTuple):
    """K candidate boxes, each rated for L labels and for Q phrases."""

    boxes: Tensor  # (K, 4), from 0 to 1
    labels: Sequence[str]
    label_scores: Tensor  # (K, L)
    phrase_scores: Tensor  # (K, Q)

    def detection(self, at: Tensor, score: Tensor, size: Size) -> Detection | None:
        """Box number ``at`` in pixels, with its best label. None if it is under 2 pixels wide."""
        box = Box(*(round(edge, 1) for edge in Box(*self.boxes[at].tolist()).scaled((1, 1), size)))
        if min(box.x1 - box.x0, box.y1 - box.y0) < 2:
            return None
        label = self.labels[int(self.label_scores[at].argmax())]
        return Detection(box, label, round(float(score), 5))


class Detector(ABC):
    is_open = True

    def __init__(self, name: str, network: Any, precision: str, cpu: bool) -> None:
        self.name = name
        self.weights = WeightFingerprints(network).ordered
        self._device, self._autocast = best_device(cpu), precision
        self._network = network.float().eval().requires_grad_(False).to(self._device)
        self._processor = load_pretrained("AutoProcessor", name, "--detector")
        self.precision = "bf16" if uses_bf16(precision, self._device) else "fp32"

    def objects(self, photo: Image.Image, size: Size, labels: Sequence[str]) -> list[Detection]:
        """The likeliest boxes, each with its best label. Fixed classes replace ``labels``."""
        sighting = self._look_at(photo, size, labels, [])
        scores = sighting.label_scores.amax(dim=1)
        order = scores.argsort(descending=True)
        if self.is_open:  # it rates many boxes on one object, which DETR is trained not to do
            order = nms(sighting.boxes, scores, _SAME_OBJECT)
        best = order[:MAX_DETECTIONS]
        return [*filter(None, (sighting.detection(at, scores[at], size) for at in best))]

    def phrases(
        self, photo: Image.Image, size: Size, labels: Sequence[str], phrases: Sequence[str]
    ) -> list[Detection | None]:
        """Each phrase's best box. Its label is the best of ``labels``, whatever the phrase says."""
        if not phrases:
            return []
        sighting = self._look_at(photo, size, labels, phrases)
        if not len(sighting.boxes):
            return [None] * len(phrases)
        scores, best = sighting.phrase_scores.max(dim=0)
        return [sighting.detection(*pair, size) for pair in zip(best, scores, strict=True)]

    @torch.inference_mode()
    def _look_at(
        self, photo: Image.Image, size: Size, labels: Sequence[str], phrases: Sequence[str]
    ) -> Sighting:
        """A squashed photograph is stretched back to ``size``, and a huge one is scaled down."""
        scale = min(1, _LONGEST_SIDE / max(size))
        # Very thin pictures would be scaled to nothing.
        width, height = (
            max(round(side * scale), round(max(size) * scale) // 20, 8) for side in size
        )
        shown = photo.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
        with autocast(self._autocast, self._device):
            boxes, names, *scores = self._look(shown, labels, phrases)
        scores = [table.float().cpu() for table in scores]
        return Sighting(boxes.float().cpu().clamp(0, 1), names, *scores)

    @abstractmethod
    def _look(
        self, photo: Image.Image, labels: Sequence[str], phrases: Sequence[str]
    ) -> Sighting: ...


class ClosedDetector(Detector):
    is_open = False
    side = 400

    def __init__(self, name: str, network: nn.Module, precision: str, cpu: bool) -> None:
        super().__init__(name, network, precision, cpu)
        # Only now, so that the fingerprint is that of the published weights.
        fold_frozen_norms(self._network)
        self._network.to(memory_format=torch.channels_last)

    def _look(self, photo: Image.Image, labels: Sequence[str], phrases: Sequence[str]) -> Sighting:
        settings = {}
        if "shortest_edge" in dict(self._processor.size) and self._processor.size["shortest_edge"]:
            settings["size"] = {"shortest_edge": self.side, "longest_edge": self.side * 5 // 3}
        inputs = self._processor(images=photo, return_tensors="pt", **settings).to(self._device)
        slots, names = self._network(**inputs), self._network.config.id2label
        # DETR's extra class is "no object". A slot of that class has a box too, around nothing.
        filled = slots.logits[0].argmax(dim=-1) < len(names)
        slots.logits, slots.pred_boxes = slots.logits[:, filled], slots.pred_boxes[:, filled]
        (result,) = self._processor.post_process_object_detection(slots, 0.0)
        scores = nn.functional.one_hot(result["labels"], len(names)) * result["scores"][:, None]
        classes = [names[at] for at in range(len(names))]
        return Sighting(result["boxes"], classes, scores, scores[:, :0])


class OwlDetector(Detector):
    """OWL-ViT and OWLv2. One pass serves every query, and each text is encoded once."""

    @cached_property
    def _embeddings(self) -> dict[str, Tensor]:
        return {}

    def _look(self, photo: Image.Image, labels: Sequence[str], phrases: Sequence[str]) -> Sighting:
        network = self._network
        pixels = self._processor(images=photo, return_tensors="pt").pixel_values.to(self._device)
        feature_map = network.image_embedder(pixel_values=pixels)[0]
        features = feature_map.flatten(1, 2)
        logits = network.class_predictor(features, self._embedded([*labels, *phrases])[None])[0][0]
        with torch.autocast(self._device.type, enabled=False):  # bf16 cannot tell pixels apart
            centred = network.box_predictor(features.float(), feature_map.float())[0]
        boxes = box_convert(centred, "cxcywh", "xyxy")
        if network.config.model_type == "owlv2":  # it sees the picture padded to a square
            boxes *= max(photo.size) / boxes.new_tensor(photo.size).repeat(2)
        scores = logits.float().sigmoid().split([len(labels), len(phrases)], 1)
        return Sighting(boxes, labels, *scores)

    def _embedded(self, texts: list[str]) -> Tensor:
        if len(self._embeddings) > _CACHED_QUERIES:
            self._embeddings.clear()
        encoder = getattr(self._network, self._network.config.model_type)
        if new := [text for text in dict.fromkeys(texts) if text not in self._embeddings]:
            longest = encoder.config.text_config.max_position_embeddings
            tokens = self._processor.tokenizer(
                new, padding=True, truncation=True, max_length=longest, return_tensors="pt"
            ).to(self._device)
            with torch.autocast(self._device.type, enabled=False):
                pooled = encoder.text_model(tokens.input_ids, tokens.attention_mask).pooler_output
                self._embeddings.update(zip(new, encoder.text_projection(pooled), strict=True))
        return torch.stack([self._embeddings[text] for text in texts])


class GroundingDinoDetector(Detector):
    """Grounding DINO, run by transformers' pipeline, which takes a pass for each query."""

    def _look(self, photo: Image.Image, labels: Sequence[str], phrases: Sequence[str]) -> Sighting:
        from transformers import pipeline

        processor = self._processor
        parts = {"tokenizer": processor.tokenizer, "image_processor": processor.image_processor}
        ask = pipeline("zero-shot-object-detection", self._network, device=self._device, **parts)
        # It was trained on lower-cased queries that end in a full stop, and finds nothing without.
        queries = [f"{text.lower().rstrip('. ')}." for text in (*labels, *phrases)]
        by_query: dict[str, list[dict]] = {query: [] for query in queries}
        for hit in ask(photo, candidate_labels=list(by_query), threshold=0.0):  # by falling score
            by_query[hit["label"]].append(hit)
        hits = [hit for ranked in by_query.values() for hit in ranked[:_BOXES_PER_QUERY]]
        boxes = torch.tensor([[*hit["box"].values()] for hit in hits]).reshape(-1, 4).float()
        scores = torch.tensor([[h["score"] * (h["label"] == q) for q in queries] for h in hits])
        # Each pass has its own boxes, so a box borrows the label scores of those that overlap it.
        overlaps = box_iou(boxes, boxes).nan_to_num()
        borrowed = torch.stack([(overlaps * scores[:, at]).amax(1) for at in range(len(labels))], 1)
        shares = boxes / torch.tensor(photo.size).repeat(2)
        return Sighting(shares, labels, borrowed, scores[:, len(labels) :])


_OPEN_FAMILIES: dict[str, type[Detector]] = {
    **dict.fromkeys(("owlvit", "owlv2"), OwlDetector),
    **dict.fromkeys(("grounding-dino", "mm-grounding-dino"), GroundingDinoDetector),
}


def load_detector(name: str, side: int, precision: str = "off", cpu: bool = False) -> Detector:
    from transformers.models.auto import modeling_auto

    kind = load_pretrained("AutoConfig", name, "--detector").model_type
    if kind in modeling_auto.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES:
        if kind not in _OPEN_FAMILIES:
            raise SetupError(
                f'"{name}" is a {kind}, which we cannot ask for phrases. Give --detector one of '
                f"these: {', '.join(_OPEN_FAMILIES)}."
            )
        network = load_pretrained("AutoModelForZeroShotObjectDetection", name, "--detector")
        return _OPEN_FAMILIES[kind](name, network, precision, cpu)
    if kind not in modeling_auto.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        raise SetupError(f'"{name}" is a {kind} model, and no object detector. Check --detector.')
    network = load_pretrained("AutoModelForObjectDetection", name, "--detector")
    detector = ClosedDetector(name, network, precision, cpu)
    detector.side = side
    return detector
