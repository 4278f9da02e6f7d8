"""Steers shortage.cpp."""

import itertools
import mmap
import os
import struct
from contextlib import contextmanager
from pathlib import Path

from serving import INFER


class Shortage:
    def __init__(self, folder, refuses_filter=False):
        path = folder / "shortage"
        path.write_bytes(struct.pack("4q", 0, 0, 0, refuses_filter))
        with path.open("r+b") as file:
            self.plan = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        library = INFER.parents[1] / "tests/libshortage.so"
        self.env = {"LD_PRELOAD": str(library), "LD_SHORTAGE": str(path)}

    @contextmanager
    def at(self, number, persists):
        self.plan[0], self.plan[1], self.plan[2] = number, persists, True
        try:
            yield
        finally:
            self.plan[2] = False

    def in_turn(self, attempt, persists, first=1, step=1):
        """What `attempt` gives as each call fails in turn, until it gets through untouched."""
        for number in itertools.count(first, step):
            with self.at(number, persists):
                outcome = attempt()
            yield outcome
            if self.plan[0] > 0:
                return


def decoders_of(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def as_lone_user(processes):
    """The words to run a program with room for so many threads and processes. It needs root."""
    user = str(50_000 + os.getpid() % 10_000 + processes)
    as_user = ["setpriv", "--reuid", user, "--regid", user, "--clear-groups"]
    reads_all = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return [*as_user, *reads_all, "prlimit", f"--nproc={processes}"]
