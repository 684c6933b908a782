"""Muon against its definition."""

import torch
from torch.testing import assert_close

import fairseq_mmt.extend  # noqa: F401
from fairseq_mmt.optim.muon import Muon, orthogonalized


def test_a_step_keeps_its_directions_and_levels_their_sizes():
    torch.manual_seed(1)
    for matrices in (torch.randn(3, 8, 24), torch.randn(3, 24, 8)):
        left, _, right = torch.linalg.svd(matrices, full_matrices=False)
        inner = left.mT @ orthogonalized(matrices) @ right.mT
        sizes = inner.diagonal(dim1=1, dim2=2)
        assert sizes.min() > 0.6 and sizes.max() < 1.3
        assert_close(inner, sizes.diag_embed(), atol=0.08, rtol=0)


def test_matrices_follow_the_definition_and_tables_follow_adamw():
    torch.manual_seed(1)
    matrix, table = (torch.randn(shape, requires_grad=True) for shape in ((4, 9), (40, 4)))
    expected, momentum = matrix.detach().clone(), torch.zeros(4, 9)
    twin = table.detach().clone().requires_grad_()
    muon = Muon.torch_class([matrix, table], lr=0.1, weight_decay=0.5)
    adam = torch.optim.AdamW([twin], lr=0.1, weight_decay=0.5)
    for _ in range(3):
        matrix.grad, table.grad = torch.randn(4, 9), torch.randn(40, 4)
        twin.grad = table.grad.clone()
        momentum = 0.95 * momentum + matrix.grad
        step = orthogonalized((matrix.grad + 0.95 * momentum)[None])[0]
        expected = 0.95 * expected - 0.1 * 0.2 * 9**0.5 * step
        muon.step()
        adam.step()
    assert_close(matrix.detach(), expected, atol=0.01, rtol=0)
    assert_close(table, twin)
