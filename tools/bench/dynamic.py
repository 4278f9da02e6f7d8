"""Times infer beside ONNX Runtime where shapes change from run to run, for docs/performance.md."""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import infer
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from report import Ratio, table

Array = NDArray[Any]
Run = Callable[[Array], Sequence[Array]]

OCR = "rapidocr_onnxruntime/models/"
WIDTHS = range(96, 416, 16)
PICTURES = [(3, 320, 320)] * 4
CASES: dict[str, tuple[str, Sequence[tuple[int, ...]]]] = {
    "SSDLite": ("ssdlite.onnx", PICTURES),
    "Faster R-CNN": ("faster_rcnn.onnx", PICTURES),
    "Mask R-CNN": ("mask_rcnn.onnx", PICTURES),
    "CRNN": ("crnn.onnx", [(1, 1, 32, 256)] * 4),
    "PP-OCRv4 recogniser": (OCR + "ch_PP-OCRv4_rec_infer.onnx", [(1, 3, 48, w) for w in WIDTHS]),
    "PP-OCR direction classifier": (
        OCR + "ch_ppocr_mobile_v2.0_cls_infer.onnx",
        [(1, 3, 48, w) for w in WIDTHS],
    ),
}


def theirs(path: Path, threads: int) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Or its idle threads would slow infer's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options)
    name = session.get_inputs()[0].name
    return lambda x: list(session.run(None, {name: x}))


def seconds(run: Run, inputs: Sequence[Array]) -> list[float]:
    times = []
    for x in inputs:
        start = time.perf_counter()
        run(x)
        times.append(time.perf_counter() - start)
    return times


def agree(own: Sequence[Array], other: Sequence[Array]) -> bool:
    """In every shape, and within 0.1% of each output's largest value."""
    return all(
        a.shape == b.shape and np.abs(a - b).max(initial=0) <= 1e-3 * np.abs(b).max(initial=0)
        for a, b in zip(own, other, strict=True)
    )


def measure(name: str, folder: Path, threads: int, rounds: int) -> list[object]:
    file, shapes = CASES[name]
    random = np.random.default_rng(0)
    inputs = [random.random(shape, np.float32) for shape in shapes]
    own = infer.Session(infer.Model.load(folder / file, device="cpu", threads=threads)).run
    other = theirs(folder / file, threads)
    first = seconds(own, inputs)
    same = sum(agree(own(x), other(x)) for x in inputs)
    turns = [(seconds(own, inputs), seconds(other, inputs)) for _ in range(rounds)]
    ours, peers = ([sum(turn[side]) for turn in turns] for side in (0, 1))
    later = np.median([turn[0] for turn in turns], axis=0).tolist()
    return [
        name,
        f"{1000 * statistics.median(ours) / len(inputs):.2f}",
        Ratio(peers, ours),
        Ratio(first[1:], later[1:]),  # The very first also packs the weights.
        f"{same} of {len(inputs)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/dynamic", description=__doc__)
    parser.add_argument("folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", default="", help="the networks whose names hold this text")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    given = parser.parse_args()
    names = [name for name in CASES if given.only in name]
    rows = [measure(name, given.folder, given.threads, given.rounds) for name in names]
    print(table(["Network", "infer, ms", "Lead", "First run over later", "Same outputs"], rows))


if __name__ == "__main__":
    main()
