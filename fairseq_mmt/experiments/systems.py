"""The systems that can be run by name."""

import sys
from typing import NamedTuple

from fairseq_mmt.support.errors import InputError


class System(NamedTuple):
    name: str
    title: str
    suffix: str  # of the architecture
    flags: str = ""
    # What the data-bin must hold besides text and links.
    needs: tuple[str, ...] = ()


_HIDING = "--head-dropout 0.3"
SYSTEMS = (
    System("text_only", "Text-only", ""),
    System("subregion", "SubrAttention", "_subregion", needs=("grid",)),
    System("coattention", "CoAttention", "_coattention", needs=("regions",)),
    System(
        "sup_coattention", "SupCoAttention", "_coattention", "--grounding-weight 1", ("regions",)
    ),
    System("explicit_conc", "ExplicitConc", "_explicit_conc", needs=("vectors",)),
    System("explicit_proj", "ExplicitProj", "_explicit_proj", needs=("vectors",)),
    System("explicit_cca", "ExplicitCCA", "_explicit_cca", needs=("vectors", "regions", "cca")),
    System("links_off", "Links off", "_explicit_proj", "--control links_off", ("vectors",)),
    System(
        "category_from_word",
        "Category from the word",
        "_explicit_proj",
        "--control category_from_word",
        ("vectors",),
    ),
    System("decoder_init", "Decoder init", "_decoder_init", needs=("pooled",)),
    System("gated_fusion", "Gated Fusion", "_gated_fusion", needs=("pooled",)),
    System("selective_attention", "Selective Attention", "_selective_attention", needs=("grid",)),
    System(
        "region_gate",
        "RegionGate",
        "_region_gate",
        f"{_HIDING} --picture-dropout 0.1",
        ("regions",),
    ),
    System("text_only_hiding", "Text-only with hiding", "", _HIDING),
)


def find_system(name: str) -> System:
    """By its name or by its title, in any letter case."""

    def folded(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    for system in SYSTEMS:
        if folded(name) in (folded(system.name), folded(system.title)):
            return system
    raise InputError(f'"{name}" is no system. Choose from {", ".join(s.name for s in SYSTEMS)}.')


if __name__ == "__main__":  # tells the example scripts what to prepare for some systems
    try:
        print(*dict.fromkeys(need for name in sys.argv[1:] for need in find_system(name).needs))
    except InputError as error:
        sys.exit(f"error: {error}")
