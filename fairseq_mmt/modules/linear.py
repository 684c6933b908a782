"""The affine layer of every equation."""

from collections.abc import Callable

from torch import Tensor, nn

from fairseq_mmt.kernels.products import FastLinear, repeated


class Linear(FastLinear):
    """Starts Kaiming-normal, as every matrix in the paper's toolkit does."""

    def reset_parameters(self) -> None:
        super().reset_parameters()
        nn.init.kaiming_normal_(self.weight)

    def repeated(self) -> Callable[[Tensor], Tensor]:
        """This layer, for a time loop that calls it at every step."""
        return repeated(self.weight.T, self.bias)
