"""What infer is timed against. Each peer goes from bytes in host memory to scores there."""

import copy
import itertools
import re
import shutil
import statistics
import time
import warnings
from collections.abc import Callable

import torch
from gpu_host import Host
from gpu_networks import Network
from torch.nn.utils.fusion import fuse_conv_bn_eval


def median_ms(run: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(3 + runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[3:])


def folded(module: torch.nn.Module) -> torch.nn.Module:
    """A copy with each batch norm folded into the convolution that is declared before it."""
    module = copy.deepcopy(module)
    for parent in list(module.modules()):
        for (name, layer), (norm_name, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(layer, torch.nn.Conv2d) and isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, norm))
                setattr(parent, norm_name, torch.nn.Identity())
    return module


def replayed_ms(module: torch.nn.Module, pictures: torch.Tensor, runs: int) -> tuple[float, float]:
    """As a CUDA graph: with the faster way to upload, and with the pictures on the GPU already."""
    uploaded = pictures.cuda()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            shape = module(uploaded).shape
    torch.cuda.synchronize()
    staged, scores = pictures.pin_memory(), torch.empty(shape).pin_memory()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scores.copy_(module(uploaded).float(), non_blocking=True)

    def run(source: Callable[[], torch.Tensor] | None) -> None:
        if source:
            uploaded.copy_(source(), non_blocking=True)
        graph.replay()
        torch.cuda.synchronize()

    pageable = median_ms(lambda: run(lambda: pictures), runs)
    pinned = median_ms(lambda: run(lambda: staged.copy_(pictures)), runs)
    return min(pageable, pinned), median_ms(lambda: run(None), runs)


def pytorch_ms(
    host: Host, subject: Network, batch: int, runs: int, precision: str
) -> tuple[float, float]:
    """With batch norms folded, channels last, cuDNN's benchmarking and CUDA graphs.

    It is the better of the plain module and of TorchScript's, in which cuDNN fuses ReLUs and sums.
    The second time leaves out the upload.
    """
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    torch.backends.cudnn.benchmark = True
    module, pictures = folded(subject.module), subject.pictures(batch)
    with torch.no_grad(), torch.jit.optimized_execution(False), warnings.catch_warnings():
        if host.simulator:
            return (median_ms(lambda: module(pictures), runs),) * 2
        warnings.simplefilter("ignore")  # That TorchScript is deprecated.
        dtype = torch.float16 if precision == "fp16" else torch.float32
        module.to("cuda", dtype, memory_format=torch.channels_last)
        traced = torch.jit.trace(module, pictures.cuda(), check_trace=False)
        forms = [module, torch.jit.optimize_for_inference(traced)]
        times = [replayed_ms(form, pictures, runs) for form in forms]
        host.report.log(f"PyTorch, plain and TorchScript: {times}")
        return min(times)


def tensorrt_ms(host: Host, subject: Network, batch: int, precision: str) -> float | None:
    """None unless trtexec is installed. Its latency counts copies from pinned memory."""
    program = shutil.which("trtexec") or shutil.which("trtexec", path="/usr/src/tensorrt/bin")
    if program is None:
        return None
    shape = "x".join(map(str, subject.pictures(batch).shape))
    flags = {"fp32": ["--noTF32"], "tf32": [], "fp16": ["--fp16"]}[precision]
    command = [program, f"--onnx={subject.file}", f"--shapes=image:{shape}", "--useCudaGraph"]
    output = host.run(*command, "--duration=1", *flags).stdout
    return float(re.findall(r"\] Latency: .*?median = ([\d.]+) ms", output)[-1])


def onnxruntime_ms(subject: Network, threads: int, runs: int) -> float:
    import onnxruntime  # No other stage needs it.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(subject.file, options, ["CPUExecutionProvider"])
    feed = {"image": subject.pictures(1).numpy()}
    return median_ms(lambda: session.run(None, feed), runs)
