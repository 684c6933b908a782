"""Text-only: the backbone with no picture."""

from fairseq_mmt.models.method import Method
from fairseq_mmt.models.registry import register_method


@register_method("")
class TextOnly(Method):
    pass
