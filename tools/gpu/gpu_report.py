"""The check's report, which is written as it goes, and the limits that keep stages apart."""

import contextlib
import multiprocessing
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


class CheckError(Exception):
    """The product failed a check."""


def require(condition: bool, message: str) -> None:
    if not condition:
        raise CheckError(message)


def append(file: Path, text: str) -> None:
    with file.open("a") as stream:
        stream.write(text + "\n")


@dataclass
class Report:
    file: Path | None = None
    only: str = ""
    """A regular expression for the names of the cases to run."""
    failures: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.file:
            self.file.write_text("")
            Path(f"{self.file}.log").write_text("")

    def say(self, line: str = "") -> None:
        print(line, flush=True)
        if self.file:
            append(self.file, line)

    def log(self, text: str) -> None:
        """For what is too long for the report."""
        if self.file:
            append(Path(f"{self.file}.log"), text)

    def case(self, name: str, body: Callable[..., object], *arguments: object) -> None:
        """Calls the body. If that fails, even by a fault of this script, the stage goes on."""
        if re.search(self.only, name):
            self._attempt(name, lambda: body(*arguments))

    def stage(self, name: str, seconds: float, body: Callable[[], object]) -> bool:
        """Whether the stage passed. It has its own processes, which end at the time limit."""

        def in_child() -> None:
            os.setpgid(0, 0)
            self._attempt(name, body)
            sys.exit(bool(self.failures))

        self.say(f"\n## {name}\n")
        start = time.monotonic()
        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        assert child.pid is not None
        try:
            child.join(seconds)
            verdict = {0: "passed", None: "FAILED: it ran out of time"}.get(
                child.exitcode, "FAILED"
            )
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.kill()
            child.join()
        self.say(f"\n{name}, after {time.monotonic() - start:.0f} s, {verdict}")
        return verdict == "passed"

    def _attempt(self, name: str, body: Callable[[], object]) -> None:
        try:
            body()
        except Exception as error:
            reason = str(error) if isinstance(error, CheckError) else traceback.format_exc()
            self.failures.append(name)
            self.say(f"\n**{name} FAILED:** {reason}\n")
