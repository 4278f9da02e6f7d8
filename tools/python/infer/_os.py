"""What the package does differently on Linux and on Windows."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

PROGRAMS = Path(__file__).parent / "bin"

if sys.platform == "win32":
    os.add_dll_directory(str(PROGRAMS))  # For the native module.


def become(program: str | Path, words: list[str]) -> NoReturn:
    """Runs another program in the place of this one. The first word is its name."""
    if sys.platform == "win32":
        # Here execv() would start it and leave at once. Ctrl-C reaches that program too.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        sys.exit(subprocess.call([program, *words[1:]]))
    else:
        # Python ignores these, and the program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(program, words)
