"""How a system is trained and decoded. docs/research/multi30k.md says how these were chosen."""

from typing import NamedTuple

from fairseq_mmt.common.errors import InputError


class Recipe(NamedTuple):
    backbone: str
    batch_size: int  # in sentences, over all GPUs together
    epochs: int
    flags: str
    beam: int
    penalties: tuple[tuple[str, float], ...] = ()
    # The learning rate rises for this share of the updates, and then falls in a line to zero.
    # None leaves the schedule to the flags.
    warmup: float | None = 0.05
    # How many of the last epochs are averaged. With 0, the validation metric picks one.
    averaged: int = 1
    merges: int | None = None  # of BPE, where the recipe is for subwords
    updates: int | None = None  # where the recipe stops before its epochs are over
    # Whether it trains on pairs made from descriptions, starting from the model that made them.
    is_grounded: bool = False

    @property
    def search(self) -> dict[str, int | float]:
        return {"beam": self.beam, **dict(self.penalties), "max_len_a": 2, "max_len_b": 10}

    @property
    def is_pretrained(self) -> bool:
        return self.backbone == "mmt_pretrained"


BASE_MODEL = "google-t5/t5-base"
PAIRS_RECIPE = "muon"  # of the text-only model that makes pairs
_FINETUNE = Recipe(
    "mmt_pretrained",
    batch_size=16,
    epochs=1,
    flags="--lr 6e-4 --clip-norm 1 --frozen-int8 auto --disable-validation "
    "--save-interval-updates 200 --keep-interval-updates 1",
    beam=4,
)
_MUON_FLAGS = (
    "--optimizer muon --weight-decay 0.05 --adam-betas (0.9,0.98) --clip-norm 1 "
    "--label-smoothing 0.1 --normalize-before --autocast auto"
)
_MUON = Recipe(
    "mmt_transformer",
    batch_size=128,
    epochs=30,
    flags=f"{_MUON_FLAGS} --lr 5e-3 --dropout 0.3",
    beam=5,
    warmup=0.02,
    averaged=5,
    merges=10_000,
)
RECIPES = {
    "paper": Recipe(
        "mmt_gru",
        batch_size=64,
        epochs=100,
        flags="--lr 4e-4 --lr-scheduler reduce_lr_on_plateau --lr-shrink 0.5 --lr-patience 2 "
        "--weight-decay 1e-5 --clip-norm 1 --patience 10",
        beam=6,
        warmup=None,
        averaged=0,
    ),
    "fast": Recipe(
        "mmt_gru",
        batch_size=64,
        epochs=8,
        flags="--lr 2e-3 --clip-norm 1 --label-smoothing 0.1 --encoder-dropout-in 0.3 "
        "--encoder-dropout-out 0.3 --decoder-dropout-in 0.1 --decoder-dropout-out 0.4 "
        "--autocast auto",
        beam=6,
        penalties=(("lenpen", 1.5), ("unkpen", 2)),
    ),
    "tiny": _MUON._replace(
        epochs=48,
        flags="--lr 5e-3 --adam-betas (0.9,0.98) --clip-norm 1 --label-smoothing 0.1 "
        "--dropout 0.25 --normalize-before --autocast auto",
        warmup=0.05,
    ),
    "muon": _MUON,
    "grounded": _MUON._replace(
        epochs=2,
        flags=f"{_MUON_FLAGS} --lr 1.5e-3 --dropout 0.2",
        warmup=0.05,
        averaged=1,
        is_grounded=True,
    ),
    "finetune": _FINETUNE,
    "finetune_quick": _FINETUNE._replace(updates=320),
    "demo": Recipe(
        "mmt_gru",
        batch_size=32,
        epochs=10,
        flags="--lr 1e-2 --clip-norm 1 --encoder-embed-dim 32 --encoder-hidden-size 48 "
        "--encoder-layers 1 --decoder-embed-dim 32 --decoder-hidden-size 64 "
        "--encoder-dropout-in 0 --encoder-dropout-out 0 --decoder-dropout-out 0",
        beam=6,
    ),
}


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f'"{name}" is no recipe. Choose from {", ".join(RECIPES)}.')
    return RECIPES[name]
