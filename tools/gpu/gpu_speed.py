"""The stages that time infer beside its peers."""

import itertools
import os

from gpu_host import Host
from gpu_networks import CLASSIFIERS, CONVOLUTIONAL, Network, network
from gpu_peers import onnxruntime_ms, pytorch_ms, tensorrt_ms
from gpu_report import require

TARGETS = {1: 1.5, 64: 1.2}
"""By batch, the least speed of a convolutional network in fp16, over PyTorch's."""


def infer_ms(host: Host, subject: Network, batch: int, runs: int, *flags: str) -> float:
    result = host.infer("bench", subject.file, "--batch", batch, "--runs", runs, *flags)[0]
    return float(result["median_ms"])


def log_steps(host: Host, subject: Network, batch: int, *flags: str) -> None:
    command = ["bench", subject.file, "--batch", batch, "--runs", 1, "--profile", *flags]
    host.run(host.program, *command)


def race(host: Host, precision: str, batch: int, name: str) -> None:
    subject = network(name, host.scratch, takes_bytes=True)
    runs = 1 if host.simulator else 500 if batch == 1 else 20
    flags = ["--device=cuda", f"--precision={precision}"]
    ours = infer_ms(host, subject, batch, runs, *flags)
    if precision == "fp16":
        log_steps(host, subject, batch, *flags)
    pytorch, resident = pytorch_ms(host, subject, batch, runs, precision)
    host.leave_free(None)
    tensorrt = tensorrt_ms(host, subject, batch, precision) if precision == "fp16" else None
    host.say(
        f"| {name} | {precision} | {batch} | {ours:.3f} | {pytorch:.3f} | {resident:.3f} "
        f"| {pytorch / ours:.2f}x | {f'{tensorrt / ours:.2f}x' if tensorrt else ''} |"
    )
    if precision == "fp16" and name in CONVOLUTIONAL and not host.simulator:
        require(pytorch / ours >= TARGETS[batch], f"it is under {TARGETS[batch]}x PyTorch")


def lone_convolution(host: Host) -> None:
    subject = network("lone 7x7", host.scratch)
    runs = 1 if host.simulator else 10
    on_cpu, on_gpu = (infer_ms(host, subject, 100, runs, "--device", on) for on in ("cpu", "cuda"))
    host.say(
        "\nA 7x7 convolution with 32 filters over 100 pictures of 100x100x3, copies included: "
        f"{on_cpu:.2f} ms on the CPU, {on_gpu:.2f} ms on the GPU ({on_cpu / on_gpu:.1f}x)."
    )


def speed(host: Host) -> None:
    """The rows that have a target come first, in case the time runs out."""
    host.say(
        "| Model | Precision | Batch | infer ms | PyTorch ms | PyTorch without upload ms "
        "| Over PyTorch | Over TensorRT |\n" + "|---" * 8 + "|"
    )
    batches = [1] if host.simulator else list(TARGETS)
    for precision, batch, name in itertools.product(("fp16", "tf32", "fp32"), batches, CLASSIFIERS):
        host.report.case(f"speed {name} {precision} n{batch}", race, host, precision, batch, name)
    host.report.case("speed lone 7x7", lone_convolution, host)


def race_on_cpu(host: Host, name: str, threads: int) -> None:
    subject = network(name, host.scratch)
    ours = infer_ms(host, subject, 1, 20, "--device=cpu", f"--threads={threads}")
    theirs = onnxruntime_ms(subject, threads, 20)
    host.say(f"| {name} | {threads} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f}x |")


def cpu(host: Host) -> None:
    """A GPU's host has many cores, and another processor than most build machines."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    host.say(host.run("grep", "-m1", "model name\\|CPU part", "/proc/cpuinfo").stdout)
    host.say("| Model | Threads | infer ms | ONNX Runtime ms | Over it |\n" + "|---" * 5 + "|")
    command = ["bench", network("lone 3x3", host.scratch).file, "--device=cpu", "--runs=1"]
    cores = host.infer(*command)[0]["threads"]
    for name, threads in itertools.product(CLASSIFIERS, sorted({1, min(4, cores), cores})):
        host.report.case(f"cpu {name} {threads}", race_on_cpu, host, name, threads)
