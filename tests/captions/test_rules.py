"""The benchmark that leaves each rule out names rules that exist."""

import pytest

from benchmarks.ready.rules import RULES


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_can_be_left_out(rule):
    patch = RULES[rule]()
    original = getattr(patch.getter(), patch.attribute)
    with patch:
        assert getattr(patch.getter(), patch.attribute) != original
