"""Where a model runs. It loads no library, so that the command line and the configuration can name devices."""

import os
import re

AUTO, CPU, CUDA = "auto", "cpu", "cuda"


def checked_device(name: str) -> str:
    device = name.strip().lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", device, re.ASCII):
        raise ValueError("the device is auto, cpu, cuda, or cuda:N for the Nth GPU")
    return device


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
