"""The systems that can be run by name."""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.research.experiments.plugin import load_plugin


class System(NamedTuple):
    name: str
    title: str
    suffix: str  # of the architecture
    flags: str = ""
    user_dir: Path | None = None  # the package of a user's own method

    def needs(self, backbone: str, train_flags: Sequence[str] = ()) -> tuple[str, ...]:
        """What the data-bin must hold besides text and links, as the method declares it."""
        load_plugin(self.user_dir)
        return _declared_needs(
            ("--arch", backbone + self.suffix, *self.flags.split(), *train_flags)
        )


@cache
def _declared_needs(flags: tuple[str, ...]) -> tuple[str, ...]:
    from fairseq.dataclass.utils import gen_parser_from_dataclass
    from fairseq.models import ARCH_MODEL_REGISTRY

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--arch")
    try:
        model = ARCH_MODEL_REGISTRY.get(arch := parser.parse_known_args(flags)[0].arch)
        if not hasattr(model, "method_class"):
            raise InputError(f"{arch} is no architecture of this plugin. Leave out --arch.")
        gen_parser_from_dataclass(parser, model.config_class())
        method, cfg = model.method_class, parser.parse_known_args(flags)[0]
        inputs = method.inputs(cfg) | method.training_inputs(cfg)
    except argparse.ArgumentError as error:
        raise InputError(f"in the flags for fairseq-train, {error}.") from None
    return tuple(dict.fromkeys(need for reader in inputs.values() for need in reader.needs))


_HIDING = "--head-dropout 0.3"
SYSTEMS = (
    System("text_only", "Text-only", ""),
    System("subregion", "SubrAttention", "_subregion"),
    System("coattention", "CoAttention", "_coattention"),
    System("sup_coattention", "SupCoAttention", "_coattention", "--grounding-weight 1"),
    System("explicit_conc", "ExplicitConc", "_explicit_conc"),
    System("explicit_proj", "ExplicitProj", "_explicit_proj"),
    System("explicit_cca", "ExplicitCCA", "_explicit_cca"),
    System("explicit_terms", "ExplicitTerms", "_explicit_terms"),
    System("word_choice", "WordChoice", "_word_choice"),
    System("links_off", "Links off", "_explicit_proj", "--control links_off"),
    System(
        "category_from_word",
        "Category from the word",
        "_explicit_proj",
        "--control category_from_word",
    ),
    System("decoder_init", "Decoder init", "_decoder_init"),
    System("gated_fusion", "Gated Fusion", "_gated_fusion"),
    System("selective_attention", "Selective Attention", "_selective_attention"),
    System("imagination", "Imagination", "_imagination"),
    System("region_gate", "RegionGate", "_region_gate", f"{_HIDING} --picture-dropout 0.1"),
    System("text_only_hiding", "Text-only with hiding", "", _HIDING),
)


def find_system(name: str, user_dir: Path | None = None) -> System:
    """A built-in system by its name or title, in any case, or a method of ``user_dir``."""

    def folded(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    for system in SYSTEMS:
        if folded(name) in (folded(system.name), folded(system.title)):
            return system
    if user_dir:
        load_plugin(user_dir)
        from fairseq.models import ARCH_MODEL_REGISTRY

        if f"mmt_gru_{name}" in ARCH_MODEL_REGISTRY:
            return System(name, name, f"_{name}", user_dir=user_dir)
    raise InputError(
        f'"{name}" is no system. Choose from {", ".join(s.name for s in SYSTEMS)}. For a method '
        "of your own, give the name that it registers, and its folder as the user dir."
    )
