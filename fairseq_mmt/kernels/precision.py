"""What ``--autocast`` means on each kind of hardware."""

import platform
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch


def best_device(cpu: bool) -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 has instructions of its own. Emulated, it is ten times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(
        torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    )


def uses_bf16(choice: str, device: torch.device) -> bool:
    return choice == "bf16" or (choice == "auto" and has_bf16(device))


def autocast(choice: str, device: torch.device) -> AbstractContextManager[Any]:
    if uses_bf16(choice, device):
        return torch.autocast(device.type, torch.bfloat16)
    return nullcontext()


def is_intel() -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    return "GenuineIntel" in (cpuinfo.read_text() if cpuinfo.exists() else platform.processor())
