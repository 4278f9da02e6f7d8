"""What the tests of the packages share. Every folder they use is outside the checkout."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
EXAMPLES = ROOT / "tools/examples"
CAT = ROOT / "models/cat.jpg"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command, cwd=None, stdin=None, **variables):
    environment = os.environ | {"INFER_DEVICE": "cpu"} | {k: str(v) for k, v in variables.items()}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        stdin=stdin,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(source, folder, *options):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
    run("cmake", "--build", folder)


def package(generator, folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    return next(folder.glob("infer[-_]*"))


def loaded_library(program, **variables):
    (line,) = (
        line for line in run("ldd", program, **variables).splitlines() if "libinfer.so" in line
    )
    return Path(line.split(" => ")[1].rpartition(" (")[0]).resolve()
