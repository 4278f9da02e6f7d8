"""Reads from the CUDA module's machine code how each kernel waits for memory.

Usage: python tools/gpu/machine_code.py build/runtime/engine/cuda/kernels.fatbin [ARCHITECTURE]
It needs the packages nvidia-cuda-cuobjdump and nvidia-cuda-nvdisasm, and no GPU.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import files
from pathlib import Path

# An instruction is two 64-bit words, and the second holds its control bits.
INSTRUCTION = re.compile(r"\*/\s+(?:@!?\w+ )?([A-Z][\w.]*)[^;]*;\s*/\* 0x\w+ \*/\s*/\* (0x\w+) \*/")


@dataclass
class Kernel:
    loads: int = 0
    wide_loads: int = 0
    """Those of 16 bytes."""
    in_flight: int = 0
    """The most loads that a thread starts before it waits for one of them."""
    spills: bool = False


def measure(listing: str) -> Kernel:
    """A load names the scoreboard that its arrival frees, and an instruction those it waits for."""
    kernel = Kernel()
    pending: list[int] = []
    for name, word in INSTRUCTION.findall(listing):
        control = int(word, 16) >> 41
        awaited = control >> 11 & 0x3F
        if any(awaited >> scoreboard & 1 for scoreboard in pending):
            pending = []
        if name.startswith("LDG"):
            kernel.loads += 1
            kernel.wide_loads += ".128" in name
            pending.append(control >> 5 & 7)
            kernel.in_flight = max(kernel.in_flight, len(pending))
        kernel.spills |= name.startswith("STL")
    return kernel


def program(name: str) -> Path:
    return next(Path(f.locate()) for f in files(f"nvidia-cuda-{name}") or [] if f.name == name)


def output_of(*command: str | Path) -> str:
    path = f"{program('nvdisasm').parent}:{os.environ['PATH']}"
    return subprocess.check_output(command, text=True, env={"PATH": path})


def kernels(fatbin: Path, architecture: str) -> dict[str, Kernel]:
    """By name, such as "depthwise_3x3_by_4_fp16"."""
    listing = output_of(program("cuobjdump"), "-sass", "-arch", architecture, fatbin)
    return {part.split()[0]: measure(part) for part in listing.split("Function : ")[1:]}


def main(fatbin: str, architecture: str = "sm_90") -> None:
    print("| Kernel | Loads | Of 16 bytes | In flight |\n|---|---|---|---|")
    for name, kernel in sorted(kernels(Path(fatbin), architecture).items()):
        print(f"| `{name}` | {kernel.loads} | {kernel.wide_loads} | {kernel.in_flight} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
