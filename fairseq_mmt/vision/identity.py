"""Which network made some features."""

from collections.abc import Callable
from typing import Literal

from pydantic import model_serializer

from fairseq_mmt.common.records import Record


class NetworkIdentity(Record):
    """What made some features. A checkpoint must find it again."""

    name: str
    weights: str | None = None
    region_mode: Literal["crop", "roi"] | None = None
    crop_size: int | None = None
    imported: bool | None = None
    pooling: Literal["head", "mean"] | None = None  # of a network with no class token

    @model_serializer(mode="wrap")
    def _what_applies(self, dump: Callable[[Record], dict]) -> dict:
        """Checkpoints hold a fingerprint of this, which a field added later must not change."""
        return {name: value for name, value in dump(self).items() if value is not None}

    def flags(self) -> dict[str, object]:
        """Those of ``extract`` that make such features."""
        given = {"--backbone": self.name, "--region-mode": self.region_mode}
        return {k: v for k, v in (given | {"--crop-size": self.crop_size}).items() if v}
