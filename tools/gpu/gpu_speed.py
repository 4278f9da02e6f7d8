"""infer beside PyTorch. Each is timed from pictures as bytes in host memory to scores there."""

import copy
import itertools
import statistics
import time
from collections.abc import Callable

import torch
from gpu_host import Host, require
from gpu_networks import CLASSIFIERS, Network, network

Run = Callable[[], object]

BATCHES = (1, 64)
TARGET = 1.2
"""The least speed in fp16, over PyTorch with channels-last and CUDA graphs."""


def median_ms(run: Run, runs: int) -> float:
    times = []
    for _ in range(3 + runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[3:])


def infer_ms(host: Host, subject: Network, batch: int, runs: int, *flags: str) -> float:
    result = host.infer("bench", subject.file, "--batch", batch, "--runs", runs, *flags)[0]
    return float(result["median_ms"])


def replayed(host: Host, run: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    if host.simulator:
        return run
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = run()

    def replay() -> torch.Tensor:
        graph.replay()
        return output

    return replay


def pytorch_ms(
    host: Host, subject: Network, batch: int, runs: int, precision: str
) -> tuple[float, float, float]:
    """Eager; with CUDA graphs, channels-last and benchmarking; and that without the upload."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    device = host.torch_device
    dtype = torch.float16 if precision == "fp16" and not host.simulator else torch.float32
    module = copy.deepcopy(subject.module).to(device, dtype)
    pictures = subject.pictures(batch)
    with torch.no_grad():
        torch.backends.cudnn.benchmark = False
        eager = median_ms(lambda: module(pictures.to(device)).float().cpu(), runs)

        torch.backends.cudnn.benchmark = True
        module.to(memory_format=torch.channels_last)
        uploaded = pictures.to(device, copy=True)
        replay = replayed(host, lambda: module(uploaded).float())
        whole = median_ms(lambda: (uploaded.copy_(pictures), replay().cpu()), runs)
        return eager, whole, median_ms(lambda: replay().cpu(), runs)


def lone_convolution(host: Host) -> None:
    subject = network("lone 7x7", host.scratch)
    batch, runs = (2, 1) if host.simulator else (100, 10)
    cpu, gpu = (infer_ms(host, subject, batch, runs, "--device", on) for on in ("cpu", "cuda"))
    host.say(
        f"\nA 7x7 convolution with 32 filters over {batch} pictures of 100x100x3, copies included: "
        f"{cpu:.2f} ms on the CPU, {gpu:.2f} ms on the GPU ({cpu / gpu:.1f}x)."
    )


def speed(host: Host) -> None:
    """The rows that have a target come first, in case the time runs out."""
    host.say(
        "| Model | Precision | Batch | infer ms | Eager ms | Graphs ms | Graphs without upload ms "
        "| Over eager | Over graphs |\n" + "|---" * 9 + "|"
    )
    rows = list(itertools.product(("fp16", "tf32", "fp32"), BATCHES, CLASSIFIERS))
    missed = []
    for precision, batch, name in rows[:2] if host.simulator else rows:
        subject = network(name, host.scratch, takes_bytes=True)
        runs = 1 if host.simulator else 100 if batch == 1 else 10
        ours = infer_ms(host, subject, batch, runs, "--device", "cuda", "--precision", precision)
        eager, graphs, resident = pytorch_ms(host, subject, batch, runs, precision)
        host.say(
            f"| {name} | {precision} | {batch} | {ours:.3f} | {eager:.3f} | {graphs:.3f} "
            f"| {resident:.3f} | {eager / ours:.2f}x | {graphs / ours:.2f}x |"
        )
        if precision == "fp16" and graphs / ours < TARGET:
            missed.append(f"{name} at batch {batch} ({graphs / ours:.2f}x)")
        host.leave_free(None)
    lone_convolution(host)
    require(not missed, f"under {TARGET}x in fp16: {', '.join(missed)}")
