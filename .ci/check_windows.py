#!/usr/bin/env python3
"""Has MinGW check what the build in build/ compiles, with Windows' side of base/os for Linux's.

No code is generated or linked, so this takes little time and needs no library for Windows.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEADERS = ROOT / "build/windows-headers"
COMPILER = [
    *("x86_64-w64-mingw32-g++-posix", "-std=c++20", "-fsyntax-only"),
    *("-D_WIN32_WINNT=0x0A00", "-DWIN32_LEAN_AND_MEAN", "-DNOGDI"),
    f"-idirafter{HEADERS}",
]
# These compute on memory alone, so they are the same for both systems. They are also the slowest.
ARITHMETIC = re.compile(r"infer_kernels|engine_(cpu|ops|passes)")


def link_headers() -> None:
    """The host's headers of other libraries serve, but those of its C library would mislead."""
    of_libc = subprocess.check_output(["dpkg", "--listfiles", "libc6-dev"], text=True).split()
    HEADERS.mkdir(exist_ok=True)
    for folder in ("/usr/include", "/usr/include/x86_64-linux-gnu"):
        for entry in Path(folder).iterdir():
            if str(entry) not in of_libc and not (HEADERS / entry.name).is_symlink():
                (HEADERS / entry.name).symlink_to(entry)


def commands() -> list[list[str]]:
    found = []
    for unit in json.loads((ROOT / "build/compile_commands.json").read_text()):
        flags = re.findall(r" (-[DI]|-isystem )(\S+)", unit["command"])
        words = [*COMPILER, *shlex.split(" ".join(map("".join, flags)))]
        target = unit["command"].partition(" -o ")[2].split()[0]
        if "os_linux" in target:
            sources = sorted((ROOT / "runtime/base/os/windows").glob("*.cpp"))
            found.append([*words, *(f"-include{each}" for each in sources), "-xc++", os.devnull])
        elif re.match("runtime|models|tools/(infer|server|frontend)", target) and not (
            ARITHMETIC.search(target) or "/linux/" in target
        ):
            found.append([*words, unit["file"]])
    return found


link_headers()
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    sys.exit(any(list(pool.map(subprocess.call, commands()))))
