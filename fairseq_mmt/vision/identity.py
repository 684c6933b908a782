"""Which network made some features."""

from collections.abc import Callable
from typing import Literal

from pydantic import model_serializer

from fairseq_mmt.common.records import Record


class NetworkIdentity(Record):
    """The network and settings that made some features. A checkpoint needs the same again."""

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
        """The flags of ``extract`` that make such features."""
        values = self.name, self.region_mode, self.crop_size
        flags = zip(("--backbone", "--region-mode", "--crop-size"), values, strict=True)
        return {flag: value for flag, value in flags if value}
