"""A program that imports the plugin notices nothing."""

import subprocess
import sys

PROGRAM = """
import logging, sys, warnings

def state():
    root = logging.getLogger()
    return sys.excepthook, [*root.handlers], root.level, root.manager.disable, [*warnings.filters]

before = state()
from fairseq_mmt import Translator, extend
assert state() == before, (before, state())
"""


def test_importing_changes_no_hook_logger_or_filter_and_prints_nothing():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
