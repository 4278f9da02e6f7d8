"""The stages that check answers."""

import functools
import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from gpu_host import TOLERANCES, Host
from gpu_networks import CLASSIFIERS, Detector, Network, network
from gpu_report import require
from torchvision.ops import nms


def doctor(host: Host) -> None:
    host.say("```\n" + host.run(host.program, "doctor", "--device", "cuda").stdout + "```")


def run_cases(host: Host, precision: str, cases: str, *wrapper: str, blocks: str = "") -> None:
    program = host.bundle / "lib/engine_tests"
    command = [*wrapper, program, f"--gtest_filter={cases}", "--gtest_brief=1"]
    output = host.run(*command, INFER_TEST_GPU=precision, INFER_TEST_GPU_BLOCKS=blocks).stdout
    passed = re.search(r"PASSED +\] ([1-9]\d*) test", output)
    require(passed is not None, f"no case ran:\n{output}")
    tool = f" {wrapper[1]}" if wrapper else ""
    host.say(f"- {precision}{tool}: {passed and passed[1]} groups of cases pass")


def operators(host: Host) -> None:
    lines = (host.bundle / "operator_cases.txt").read_text().splitlines()
    with ThreadPoolExecutor() as pool:
        for precision, cases in [line.split() for line in lines if not line.startswith("#")]:
            name = f"operators {precision}"
            pool.submit(host.report.case, name, run_cases, host, precision, cases)


class Comparison:
    """One input of a network, and infer's answer to it on the CPU."""

    def __init__(self, host: Host, subject: Network, batch: int) -> None:
        self.host = host
        self.folder = Path(tempfile.mkdtemp(dir=host.scratch))
        self.command = ["run", subject.file, self.folder / "x.npy", "--output-dir"]
        np.save(self.folder / "x.npy", subject.pictures(batch).numpy())
        host.infer(*self.command, self.folder, "--device", "cpu")
        self.expected = np.load(self.folder / "output_0.npy")

    def require_distinct_rows(self) -> None:
        """Or else pictures that are mixed up would pass."""
        rows = self.expected.reshape(len(self.expected), -1) / np.abs(self.expected).max()
        least = min(np.abs(a - b).max() for a, b in itertools.combinations(rows, 2))
        require(least > 2 * max(TOLERANCES.values()), f"two pictures differ by only {least:.1e}")

    def run(self, device: str, precision: str = "fp32") -> tuple[str, float, str]:
        """The device that answered, its error as a share of the largest output, and the log."""
        flags = ["--device", device, "--precision", precision]
        result, log = self.host.infer(*self.command, self.folder / precision, *flags)
        actual = np.load(self.folder / precision / "output_0.npy")
        error = float(np.abs(actual - self.expected).max() / np.abs(self.expected).max())
        require(error <= TOLERANCES[precision], f"{precision} is off by {error:.1e}\n{log}")
        return result["device"], error, log


def require_right_boxes(folder: Path) -> None:
    """The CPU's stage must have selected among the boxes that the GPU's stage gave."""
    corners, scores, kept = (torch.tensor(np.load(folder / f"output_{i}.npy")) for i in (1, 2, 3))
    require(kept.equal(nms(corners, scores, Detector.OVERLAP)), "NMS kept other boxes")


def compare(host: Host, name: str, comparison: Comparison, precision: str) -> None:
    _, error, log = comparison.run("cuda", precision)
    host.say(f"| {name} | {len(comparison.expected)} | {precision} | {error:.1e} |")
    if name == "SSDLite":
        require_right_boxes(comparison.folder / precision)
    require("replayed as one CUDA graph" in log, f"it has no graph:\n{log}")
    require("slowest engine" not in log, f"it is on cuDNN's slowest engine:\n{log}")
    log = comparison.run("cuda", precision)[2]
    require(" 0 searched" in log, f"a second start searched again:\n{log}")
    require("CPU has confirmed" in log, f"a second start gave another answer:\n{log}")


def models(host: Host) -> None:
    """The precisions run at once, and beside the export of the next network."""

    def start(name: str) -> None:
        comparison = Comparison(host, network(name, host.scratch, takes_bytes=True), 5)
        for precision in TOLERANCES:
            case = f"models {name} {precision}"
            pool.submit(host.report.case, case, compare, host, name, comparison, precision)
        comparison.require_distinct_rows()

    host.say("| Model | Batch | Precision | Difference from the CPU |\n|---|---|---|---|")
    with ThreadPoolExecutor(len(TOLERANCES)) as pool:
        for name in (*CLASSIFIERS, "SSDLite"):
            host.report.case(f"models {name}", start, name)


def sanitizer(host: Host) -> None:
    """These run every kernel of ours. In one arena, an overrun would only reach another tensor."""
    kernels = "Depthwise* Pooling Broadcast* Soft* Normalizations Resize Rearr* Gemm Bytes*"
    cases = ":".join(f"Kernel.{name}" for name in kernels.split())
    runs = [
        ("memcheck", "fp32", cases),
        ("memcheck", "fp16", cases),
        ("memcheck", "tf32", "GpuCases.EveryKernel*"),
        ("racecheck", "fp16", "Kernel.Soft*:Kernel.Normalizations"),
    ]
    program = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    require(program is not None or host.simulator is not None, "compute-sanitizer is missing")
    flags = [
        "--error-exitcode=9",
        "--kernel-name=regex=_fp(16|32)(_packs)?$",  # Ours, and none of NVIDIA's.
        "--report-api-errors=no",  # The libraries make calls that fail on purpose.
        "--target-processes=application-only",
        "--launch-timeout=0",  # The probe runs before this process first calls CUDA.
    ]
    with ThreadPoolExecutor() as pool:
        for tool, precision, chosen in runs:
            wrapper = [] if host.simulator else [str(program), f"--tool={tool}", *flags]
            run = functools.partial(run_cases, host, precision, chosen, *wrapper, blocks="apart")
            pool.submit(host.report.case, f"sanitizer {tool} {precision}", run)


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
    host.report.case("pressure step down", step_down, host)
    host.report.case("pressure come back", come_back, host)
