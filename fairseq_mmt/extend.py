"""The public names for writing a method. Importing this registers the whole plugin."""

from fairseq_mmt.common.workarounds import quiet_import, tidy_fairseq_command

with quiet_import():
    import fairseq_mmt.tasks  # noqa: F401
    from fairseq_mmt.models.inputs import (
        GridFeatures,
        HeadLinks,
        Input,
        LinkedCategories,
        PatchFeatures,
        PooledFeatures,
        RegionFeatures,
        WordVectors,
    )
    from fairseq_mmt.models.method import Grounded, Method, MethodConfig, Sizes
    from fairseq_mmt.models.prefix import Prefixed
    from fairseq_mmt.models.registry import register_method
    from fairseq_mmt.modules.conditional_gru import PictureMemory
    from fairseq_mmt.modules.gate import Gated
    from fairseq_mmt.modules.grounding_loss import RegionScores
    from fairseq_mmt.modules.memory import Memory, normalized

__all__ = [
    "Gated",
    "GridFeatures",
    "Grounded",
    "HeadLinks",
    "Input",
    "LinkedCategories",
    "Memory",
    "Method",
    "MethodConfig",
    "PatchFeatures",
    "PictureMemory",
    "PooledFeatures",
    "Prefixed",
    "RegionFeatures",
    "RegionScores",
    "Sizes",
    "WordVectors",
    "normalized",
    "register_method",
]

# Again, since quiet_import has put the filters for warnings back.
tidy_fairseq_command()
