"""Which code and which machine made a result."""

import platform
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import fairseq_mmt


def commit() -> str:
    """The short hash of the checkout that this code is in, or else the package's version."""
    root = Path(fairseq_mmt.__file__).parents[1]
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(
                ["git", "-C", root, "rev-parse", "--short", "HEAD"], text=True
            ).strip()
    return fairseq_mmt.__version__


def hardware() -> str:
    import torch

    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    name = platform.processor() or platform.machine()
    with suppress(OSError, KeyError):
        facts = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
        name = f"{facts['model name']} (family {facts['cpu family']})"
    return f"{name} x{torch.get_num_threads()}"


def precision(flags: Mapping[str, str]) -> str:
    """What ``fairseq-train`` computes in on this machine, with these flags."""
    from fairseq_mmt.common.precision import best_device, uses_bf16
    from fairseq_mmt.kernels.int8 import uses_int8

    if "--fp16" in flags or "--amp" in flags:
        return "fp16"
    device = best_device("--cpu" in flags)
    if uses_bf16(flags.get("--autocast", "off"), device):
        return "bf16"
    has_frozen = device.type == "cpu" and "--full-finetuning" not in flags
    return "int8" if has_frozen and uses_int8(flags.get("--frozen-int8", "off")) else "fp32"
