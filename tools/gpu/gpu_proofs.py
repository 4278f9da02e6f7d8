"""The stages that check answers."""

import itertools
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from gpu_host import PRECISIONS, Host, require
from gpu_networks import CLASSIFIERS, Network, network

TOLERANCES = {"fp32": 1e-4, "tf32": 2e-2, "fp16": 2e-2}


def doctor(host: Host) -> None:
    host.say("```\n" + host.run(host.program, "doctor", "--device", "cuda").stdout + "```")


def run_cases(host: Host, precision: str, cases: str, *wrapper: str, blocks: str = "") -> str:
    program = host.bundle / "lib/engine_tests"
    command = [*wrapper, program, f"--gtest_filter={cases}", "--gtest_brief=1"]
    output = host.run(*command, INFER_TEST_GPU=precision, INFER_TEST_GPU_BLOCKS=blocks).stdout
    passed = re.search(r"PASSED +\] ([1-9]\d*) test", output)
    require(passed is not None, f"no case ran:\n{output}")
    return f"- {precision}: {passed and passed[1]} groups of cases pass"


def operators(host: Host) -> None:
    lines = (host.bundle / "operator_cases.txt").read_text().splitlines()
    cases = [line.split() for line in lines if not line.startswith("#")]
    with ThreadPoolExecutor() as pool:
        for line in pool.map(lambda case: run_cases(host, *case), cases):
            host.say(line)


class Comparison:
    """One input of a network, and infer's answer to it on the CPU."""

    def __init__(self, host: Host, subject: Network, batch: int) -> None:
        self.host = host
        self.command = ["run", subject.file, host.scratch / "x.npy", "--output-dir", host.scratch]
        np.save(host.scratch / "x.npy", subject.pictures(batch).numpy())
        host.infer(*self.command, "--device", "cpu")
        self.expected = np.load(host.scratch / "output_0.npy")

    def require_distinct_rows(self) -> None:
        """Or else pictures that are mixed up would pass."""
        rows = self.expected.reshape(len(self.expected), -1) / np.abs(self.expected).max()
        least = min(np.abs(a - b).max() for a, b in itertools.combinations(rows, 2))
        require(least > 2 * max(TOLERANCES.values()), f"two pictures differ by only {least:.1e}")

    def run(self, device: str, precision: str = "fp32") -> tuple[str, float, str]:
        """The device that answered, its error as a share of the largest output, and the log."""
        result, log = self.host.infer(*self.command, "--device", device, "--precision", precision)
        actual = np.load(self.host.scratch / "output_0.npy")
        error = float(np.abs(actual - self.expected).max() / np.abs(self.expected).max())
        require(error <= TOLERANCES[precision], f"{precision} is off by {error:.1e}\n{log}")
        return result["device"], error, log


def models(host: Host) -> None:
    host.say("| Difference from the CPU | " + " | ".join(PRECISIONS) + " |\n|---|---|---|---|")
    for name in CLASSIFIERS:
        subject = network(name, host.scratch, takes_bytes=True)
        comparison = Comparison(host, subject, 2 if host.simulator else 5)
        comparison.require_distinct_rows()
        errors = []
        for precision in PRECISIONS:
            _, error, log = comparison.run("cuda", precision)
            require("replayed as one CUDA graph" in log, f"{name} has no graph:\n{log}")
            require("slowest engine" not in log, f"{name} is on cuDNN's slowest engine:\n{log}")
            errors.append(f"{error:.1e}")
        host.say(f"| {name} | {' | '.join(errors)} |")
    log = comparison.run("cuda")[2]
    require(" 0 searched" in log, f"a second start searched again:\n{log}")
    require("CPU has confirmed" in log, f"a second start gave another answer:\n{log}")


def sanitizer(host: Host) -> None:
    """These run every kernel of ours. In one arena, an overrun would only reach another tensor."""
    kernels = "Depthwise* Pooling Broadcast* Soft* Normalizations Resize Rearr* Gemm Bytes*"
    cases = ":".join(f"Kernel.{name}" for name in kernels.split())
    runs = [("fp32", cases), ("fp16", cases), ("tf32", "GpuCases.EveryKernel*")]
    tool = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    require(tool is not None or host.simulator is not None, "compute-sanitizer is not installed")
    # The libraries make calls that fail on purpose, and the probe is no part of this.
    flags = ["--error-exitcode=9", "--report-api-errors=no", "--target-processes=application-only"]
    wrapper = [] if host.simulator else [str(tool), *flags]
    with ThreadPoolExecutor() as pool:
        for line in pool.map(lambda run: run_cases(host, *run, *wrapper, blocks="apart"), runs):
            host.say(line)


def step_down(host: Host) -> None:
    """Leaves less and less free. What a context takes varies, so the steps are searched for."""
    comparison = Comparison(host, network("lone 3x3", host.scratch), 8 if host.simulator else 128)
    stepped_down = False
    device = ""
    for free in [512, 128, 4] if host.simulator else range(1792, 0, -128):
        host.leave_free(free)
        device, _, log = comparison.run("auto")
        limits = re.findall(r"workspace limit (?:is|of) (.*)", log)
        host.say(f"- {free} MiB free: {device}" + (f", limit {limits[-1]}" if limits else ""))
        stepped_down |= bool(limits) and device != "cpu"
        if device == "cpu":
            break
    require(stepped_down, "no run stayed on the GPU with a smaller workspace limit")
    require(device == "cpu", "no run fell back to the CPU")


def feed(host: Host, pipe: Path, process: subprocess.Popen[str]) -> dict[str, str]:
    host.run("cp", host.bundle / "cat.jpg", pipe)
    assert process.stdout is not None
    result: dict[str, str] = json.loads(process.stdout.readline())
    host.say(f"- {pipe.name}: {result['device']} {result.get('fallback_reason', '')}")
    return result


def come_back(host: Host) -> None:
    """One process gets a picture while the GPU is full, and another once it is not."""
    pipes = [host.scratch / "full", host.scratch / "released"]
    for pipe in pipes:
        os.mkfifo(pipe)
    model = network("MobileNetV2", host.scratch).file
    command = [*map(str, [host.program, model, *pipes]), "--json", "--quiet", "--threads=1"]
    host.leave_free(8)
    with subprocess.Popen(
        command, env=host.environment(), stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            require(feed(host, pipes[0], run)["device"] == "cpu", "a full GPU answered")
            host.leave_free(None)
            time.sleep(5)  # The first three delays between tries are 1, 2 and 4 s.
            require(feed(host, pipes[1], run)["device"] != "cpu", "it stayed on the CPU")
        finally:
            run.kill()


def pressure(host: Host) -> None:
    try:
        step_down(host)
        come_back(host)
    finally:
        host.leave_free(None)
