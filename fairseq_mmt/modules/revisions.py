"""A checkpoint keeps the arithmetic that it was trained with: see docs/research/models.md."""

from torch import nn

LATEST_EQUATIONS = 2


class Revised(nn.Module):
    """A module whose arithmetic depends on the version of the equations. Its weights do not."""

    equations: int = LATEST_EQUATIONS


def use_equations(model: nn.Module, version: int) -> None:
    for module in model.modules():
        if isinstance(module, Revised):
            module.equations = version
