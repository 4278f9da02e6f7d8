"""Times infer beside ONNX Runtime on the same fp32 models, at batch 1.

The two take turns, so that a slow spell of the host hits both. A turn is a fresh load, a warm-up
and the median of its runs. The speed-up is the median over rounds of the two turns' ratio.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[np.float32]
WARM_UP_RUNS = 3  # As in `infer bench`.
TURN_SECONDS = 0.4
TOLERANCE = 1e-4  # Of the largest output.


@dataclass(frozen=True)
class Infer:
    program: Path
    model: Path
    threads: int

    def call(self, command: str, *arguments: object) -> str:
        words = [self.program, command, self.model, "--device", "cpu", "--threads", self.threads]
        return subprocess.check_output([str(word) for word in (*words, *arguments)], text=True)

    def input_shape(self) -> list[int]:
        shape: list[int] = json.loads(self.call("inspect", "--json"))["plan"]["input_shapes"][0]
        return shape

    def output(self, data: Array) -> Array:
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "input.npy"), data)
            self.call("run", Path(folder, "input.npy"), "--output-dir", folder)
            return np.asarray(np.load(Path(folder, "output_0.npy")), np.float32)

    def median_ms(self, runs: int) -> float:
        return float(json.loads(self.call("bench", "--runs", runs, "--json"))["median_ms"])


@dataclass(frozen=True)
class OnnxRuntime:
    """Its sessions never outlive a turn, since their idle threads spin."""

    model: Path
    threads: int
    data: Array

    @cached_property
    def free_dimensions(self) -> dict[str, int]:
        declared = onnxruntime.InferenceSession(self.model).get_inputs()[0].shape
        sizes = zip(declared, self.data.shape, strict=True)
        return {name: size for name, size in sizes if isinstance(name, str)}

    def session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        # infer plans for known shapes, so its peer gets them too.
        for name, size in self.free_dimensions.items():
            options.add_free_dimension_override_by_name(name, size)
        return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])

    def output(self) -> Array:
        session = self.session()
        return np.asarray(session.run(None, {session.get_inputs()[0].name: self.data})[0])

    def median_ms(self, runs: int) -> float:
        session = self.session()
        inputs = {session.get_inputs()[0].name: self.data}
        seconds = []
        for _ in range(WARM_UP_RUNS + runs):
            start = time.perf_counter()
            session.run(None, inputs)
            seconds.append(time.perf_counter() - start)
        return 1e3 * statistics.median(seconds[WARM_UP_RUNS:])


def compare(ours: Infer, rounds: int) -> str:
    """Returns a row of the table. Exits if the two disagree: a wrong answer has no speed."""
    data = np.random.default_rng(0).uniform(-1, 1, ours.input_shape()).astype(np.float32)
    peer = OnnxRuntime(ours.model, ours.threads, data)
    expected = peer.output()
    error = float(np.abs(ours.output(data) - expected).max() / np.abs(expected).max())
    if not error <= TOLERANCE:
        sys.exit(f"{ours.model}: the outputs differ by {error:.1e} of the largest")

    runs = max(5, round(1e3 * TURN_SECONDS / ours.median_ms(1)))
    turns = [(ours.median_ms(runs), peer.median_ms(runs)) for _ in range(rounds)]
    ratios = [theirs / mine for mine, theirs in turns]
    low, middle, high = np.quantile(ratios, [0.25, 0.5, 0.75])
    mine, theirs = (statistics.median(times) for times in zip(*turns, strict=True))
    name = ours.model.parent.name if ours.model.stem == "model" else ours.model.stem
    return (
        f"| {name} | {ours.threads} | {mine:.1f} | {theirs:.1f} | {middle:.2f}x "
        f"({low:.2f} to {high:.2f}) | {error:.0e} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="ONNX files with one float32 input")
    parser.add_argument("--infer", type=Path, required=True, help="the program")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()

    peer = f"ONNX Runtime {onnxruntime.__version__}"
    print(f"| Model | Threads | infer, ms | {peer}, ms | Speed-up (quartiles) | Difference |")
    print("|---|---|---|---|---|---|")
    for model in arguments.models:
        for threads in arguments.threads:
            print(compare(Infer(arguments.infer, model, threads), arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
