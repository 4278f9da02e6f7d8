"""Where things are, and how to call the program."""

import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "models"
PROGRAM = os.environ.get("INFER", ROOT / "build/bin/infer")


def output_of(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def infer(*arguments):
    return output_of(PROGRAM, *arguments, "--device", "cpu")


def run(model, array, folder, *flags):
    """The model's first output, by way of .npy files in `folder`."""
    np.save(folder / "input.npy", array)
    infer("run", model, folder / "input.npy", "--output-dir", folder, *flags)
    return np.load(folder / "output_0.npy")
