"""Object detectors, through transformers: with fixed classes, or asked for any text."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.ops import box_convert, nms

from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.precision import autocast, best_device, uses_bf16
from fairseq_mmt.common.sentence import Box
from fairseq_mmt.vision.folding import fold_frozen_norms
from fairseq_mmt.vision.pretrained import load_pretrained, weights_fingerprint

MAX_DETECTIONS = 100
_SAME_OBJECT = 0.5
_LONGEST_SIDE = 1333
_CACHED_QUERIES = 20_000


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


class Detector(ABC):
    is_open = True

    def __init__(self, name: str, network: Any, precision: str, cpu: bool) -> None:
        self.name = name
        self.weights = weights_fingerprint(network)
        self._device, self._autocast = best_device(cpu), precision
        self._network = network.float().eval().requires_grad_(False).to(self._device)
        self._processor = load_pretrained("AutoProcessor", name, "--detector")
        self.precision = "bf16" if uses_bf16(precision, self._device) else "fp32"

    def objects(
        self, photo: Image.Image, size: tuple[int, int], labels: Sequence[str]
    ) -> list[Detection]:
        """The likeliest boxes, each with its best label. Fixed classes replace ``labels``."""
        seen = self._look_at(photo, size, labels, [])
        scores = seen.label_scores.amax(dim=1)
        # An open detector rates many boxes on one object. DETR is trained not to.
        order = (
            nms(seen.boxes, scores, _SAME_OBJECT)
            if self.is_open
            else scores.argsort(descending=True)
        )
        found = (_detection(seen, at, float(scores[at]), size) for at in order[:MAX_DETECTIONS])
        return [each for each in found if each]

    def phrases(
        self,
        photo: Image.Image,
        size: tuple[int, int],
        labels: Sequence[str],
        phrases: Sequence[str],
    ) -> list[Detection | None]:
        """Each phrase's best box. Its label is the best of ``labels``, whatever the phrase says."""
        if not phrases:
            return []
        seen = self._look_at(photo, size, labels, phrases)
        if not len(seen.boxes):
            return [None] * len(phrases)
        scores, best = seen.phrase_scores.max(dim=0)
        return [
            _detection(seen, at, score, size)
            for at, score in zip(best, scores.tolist(), strict=True)
        ]

    @torch.inference_mode()
    def _look_at(
        self,
        photo: Image.Image,
        size: tuple[int, int],
        labels: Sequence[str],
        phrases: Sequence[str],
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
        return Sighting(
            boxes.float().cpu().clamp(0, 1), names, *(each.float().cpu() for each in scores)
        )

    @abstractmethod
    def _look(
        self, photo: Image.Image, labels: Sequence[str], phrases: Sequence[str]
    ) -> Sighting: ...


def _detection(seen: Sighting, at: Tensor, score: float, size: tuple[int, int]) -> Detection | None:
    box = Box(*(round(edge, 1) for edge in Box(*seen.boxes[at].tolist()).scaled((1, 1), size)))
    label = seen.labels[int(seen.label_scores[at].argmax())]
    return (
        Detection(box, label, round(score, 5))
        if min(box.x1 - box.x0, box.y1 - box.y0) >= 2
        else None
    )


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
        (found,) = self._processor.post_process_object_detection(slots, 0.0)
        scores = torch.nn.functional.one_hot(found["labels"], len(names)) * found["scores"][:, None]
        return Sighting(
            found["boxes"], [names[at] for at in range(len(names))], scores, scores[:, :0]
        )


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
        return Sighting(
            boxes, labels, *logits.float().sigmoid().split([len(labels), len(phrases)], 1)
        )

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
    """Through transformers' pipeline, which takes one pass for each query."""

    def _look(self, photo: Image.Image, labels: Sequence[str], phrases: Sequence[str]) -> Sighting:
        from torchvision.ops import box_iou
        from transformers import pipeline

        processor = self._processor
        parts = {"tokenizer": processor.tokenizer, "image_processor": processor.image_processor}
        ask = pipeline("zero-shot-object-detection", self._network, device=self._device, **parts)
        # It was trained on lower-cased queries that end in a full stop, and finds nothing without.
        queries = [f"{each.lower().rstrip('. ')}." for each in (*labels, *phrases)]
        found = ask(photo, candidate_labels=list(dict.fromkeys(queries)), threshold=0.0)
        best: dict[str, list[dict]] = {query: [] for query in queries}
        for each in found:  # by falling score
            best[each["label"]] += [each][: 10 - len(best[each["label"]])]
        found = [each for own in best.values() for each in own]
        boxes = torch.tensor([[*each["box"].values()] for each in found]).reshape(-1, 4).float()
        own = torch.tensor([[e["score"] * (e["label"] == q) for q in queries] for e in found])
        # Each pass has its own boxes, so a box borrows the label scores of those that overlap it.
        overlaps = box_iou(boxes, boxes).nan_to_num()
        label_scores = torch.stack(
            [(overlaps * own[:, at]).amax(1) for at in range(len(labels))], 1
        )
        return Sighting(
            boxes / torch.tensor(photo.size).repeat(2), labels, label_scores, own[:, len(labels) :]
        )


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
