"""Backbones, and one file for each way of using the picture. Importing one registers it."""

from fairseq_mmt.models import coattention, explicit, subregion, text_only

__all__ = ["coattention", "explicit", "subregion", "text_only"]
