"""What ``--autocast`` means on each kind of hardware."""

import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import torch


def best_device(cpu: bool) -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and not cpu else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 has instructions of its own. Emulated, it is ten times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    checks = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")  # private, so perhaps gone
    return device.type == "cpu" and any(getattr(torch.cpu, check, bool)() for check in checks)


def uses_bf16(choice: str, device: torch.device) -> bool:
    return choice == "bf16" or (choice == "auto" and has_bf16(device))


def autocast(choice: str, device: torch.device) -> AbstractContextManager[object]:
    if uses_bf16(choice, device):
        return torch.autocast(device.type, torch.bfloat16)
    return nullcontext()


def compute_dtype(tensor: torch.Tensor) -> torch.dtype:
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


@contextmanager
def float32_by_default() -> Iterator[None]:
    """Sets torch's default dtype while a network loads, as a lower one would round its weights."""
    former = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        if former != torch.float32:  # or this could undo what another thread has restored
            torch.set_default_dtype(former)


def is_intel() -> bool:
    cpuinfo = Path("/proc/cpuinfo")
    return "GenuineIntel" in (cpuinfo.read_text() if cpuinfo.exists() else platform.processor())
