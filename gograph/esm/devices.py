"""How ESM-2 is run on each kind of device."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import jax

from gograph.core.errors import unknown
from gograph.esm.attention import fused_attention, masked_attention
from gograph.esm.model import Arithmetic

PRECISIONS = ("auto", "bfloat16", "float32")
ACCELERATOR_ROWS = 32
_CPU_INFO = Path("/proc/cpuinfo")


class Schedule(NamedTuple):
    rows: int  # in one device's batch
    threads: int  # each with a batch under way


def resolve_precision(precision: str, device: jax.Device) -> str:
    """`auto` is bfloat16 where the device multiplies it in hardware, and float32 elsewhere."""
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    if precision != "auto":
        return precision
    if device.platform == "cpu":
        features = _CPU_INFO.read_text() if _CPU_INFO.exists() else ""
        is_native = bool(re.search(r"\b(avx512_|amx_)?bf16\b", features))
    else:
        is_native = device.platform == "tpu" or _is_ampere_or_later(device)
    return "bfloat16" if is_native else "float32"


def arithmetic_for(device: jax.Device, precision: str, head_width: int) -> Arithmetic:
    if device.platform == "cpu":
        # Outside the dense products a CPU computes in float32 anyway, so converting only costs.
        return Arithmetic(precision)
    fits_cudnn = precision == "bfloat16" and head_width % 8 == 0 and head_width <= 128
    attention = fused_attention if fits_cudnn and _is_ampere_or_later(device) else masked_attention
    return Arithmetic(precision, precision, attention, scatter=False)


def schedule_for(device: jax.Device) -> Schedule:
    """A CPU is fastest with a small batch for every core, and an accelerator with big batches."""
    if device.platform != "cpu":
        return Schedule(ACCELERATOR_ROWS, threads=2)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return Schedule(rows=1, threads=min(cores or 1, 32))


def _is_ampere_or_later(device: jax.Device) -> bool:
    """NVIDIA's compute capabilities are numbers such as 8.6; AMD's are names such as gfx90a."""
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return major.isdigit() and int(major) >= 8
