"""Fixtures that compare a kernel with its plain twin."""

import pytest
import torch
from torch.testing import assert_close

from fairseq_mmt.common.kernel_switch import VARIABLE


@pytest.fixture(autouse=True)
def seeded_with_kernels(monkeypatch):
    monkeypatch.setenv(VARIABLE, "on")
    torch.manual_seed(1)


@pytest.fixture
def assert_twins_agree(monkeypatch):
    """In their values and gradients, and by other operations, or the switch would do nothing."""

    def check(compute, parameters, **tolerance):
        results, parameters = [], list(parameters)
        for switch in ("on", "off"):
            monkeypatch.setenv(VARIABLE, switch)
            found = compute()
            steps = operations(found.grad_fn, set())
            gradients = torch.autograd.grad(found.square().mean(), parameters, allow_unused=True)
            results.append((found, gradients, steps))
        (*fast, fast_steps), (*plain, plain_steps) = results
        assert_close(fast, plain, **tolerance)
        assert fast_steps != plain_steps

    return check


def operations(node, seen):
    if node is None or node in seen:
        return set()
    seen.add(node)
    return {node.name()}.union(*(operations(each, seen) for each, _ in node.next_functions))
