"""Times unmodified packages on infer.onnxruntime beside ONNX Runtime, for docs/performance.md.

pip install . nudenet rapidocr-onnxruntime magika ddddocr matplotlib
"""

import argparse
import io
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont, ImageOps
from report import Ratio, table

ROOT = Path(__file__).resolve().parents[2]

# One pass over a package's inputs: what must be equal, and the scores.
Pass = Callable[[], list[tuple[Any, float]]]


def png(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def page(lines: list[str], width: int) -> bytes:
    image = Image.new("RGB", (width, 20 + 50 * len(lines)), "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((12, 14 + 50 * row), line, "black", ImageFont.load_default(32))
    return png(image)


def nudenet_pass() -> Pass:
    import matplotlib.cbook
    import nudenet

    detector = nudenet.NudeDetector()
    portrait = Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    photos = [png(ImageOps.pad(portrait, (320 + 40 * n, 480))) for n in range(8)]
    return lambda: [
        ([each["class"], each["box"]], each["score"]) for p in photos for each in detector.detect(p)
    ]


def rapidocr_pass() -> Pass:
    import rapidocr_onnxruntime

    reader = rapidocr_onnxruntime.RapidOCR()
    words = ["the", "quick", "brown", "fox", "jumps", "over", "12", "lazy", "dogs"]
    pages = [page([" ".join(words[:n]) for n in range(2, 7 + i)], 640 + 64 * i) for i in range(3)]
    return lambda: [(text, float(score)) for p in pages for _, text, score in reader(p)[0]]


def magika_pass() -> Pass:
    import magika

    model = magika.Magika()
    files = [path.read_bytes() for path in sorted(ROOT.glob("tools/*/*")) if path.is_file()][:60]
    return lambda: [(str(r.output.label), r.score) for r in map(model.identify_bytes, files)]


def ddddocr_detector_pass() -> Pass:
    import ddddocr

    detector = ddddocr.DdddOcr(det=True, ocr=False, show_ad=False)
    pages = [page(["A  b  7  Q", "x  3  K"][: 1 + i % 2], 200 + 20 * i) for i in range(6)]
    return lambda: [(box, 0) for p in pages for box in detector.detection(p)]


def ddddocr_reader_pass() -> Pass:
    import ddddocr

    readers = [ddddocr.DdddOcr(beta=beta, show_ad=False) for beta in (False, True)]
    lines = [page([word], 30 + 22 * len(word)) for word in ("cat", "3n3d", "house", "w8ter7")]
    return lambda: [(reader.classification(line), 0) for reader in readers for line in lines]


PACKAGES: dict[str, Callable[[], Pass]] = {
    "nudenet": nudenet_pass,
    "rapidocr-onnxruntime": rapidocr_pass,
    "magika": magika_pass,
    "ddddocr's detector": ddddocr_detector_pass,
    "ddddocr's readers": ddddocr_reader_pass,
}


def report_one(name: str) -> None:
    """Prints the answers, and the time of a second pass, on whichever runtime is imported."""
    import onnxruntime

    one_pass = PACKAGES[name]()
    words, numbers = zip(*one_pass(), strict=True)
    start = time.perf_counter()
    one_pass()
    result = {"runtime": onnxruntime.__name__, "seconds": time.perf_counter() - start}
    print(json.dumps(result | {"words": words, "numbers": numbers}))


def compare(name: str, rounds: int) -> list[str | Ratio]:
    def run(*prefix: str) -> Any:
        command = [sys.executable, *prefix, __file__, "--only", name]
        return json.loads(subprocess.check_output(command))

    pairs = [(run(), run("-m", "infer.onnxruntime")) for _ in range(rounds)]
    theirs, ours = ([each["seconds"] for each in runs] for runs in zip(*pairs, strict=True))
    expected, given = pairs[0]
    same = sum(a == b for a, b in zip(expected["words"], given["words"], strict=False))
    milliseconds = [f"{1000 * statistics.median(times):.0f}" for times in (theirs, ours)]
    return [name, *milliseconds, Ratio(theirs, ours), f"{same} of {len(expected['words'])}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=PACKAGES, help="run one package once, and print JSON")
    given = parser.parse_args()
    if given.only:
        report_one(given.only)
        return
    heads = ["Package", "ONNX Runtime, ms", "infer, ms", "Lead", "Same answers"]
    print(table(heads, [compare(name, given.rounds) for name in PACKAGES]))


if __name__ == "__main__":
    main()
