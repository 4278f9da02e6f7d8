"""Times infer beside the nudenet package, on that package's own model, for docs/performance.md."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import nudenet
from PIL import Image
from report import Ratio, table

ROOT = Path(__file__).resolve().parents[2]
MODEL = Path(nudenet.__file__).with_name("320n.onnx")

Found = list[tuple[str, float, list[int]]]


def ours(photos: list[Path], *flags: str) -> list[Found]:
    words = [ROOT / "build/bin/infer", MODEL, *photos, "--preset=nudenet", "--device=cpu", *flags]
    rows = map(json.loads, subprocess.check_output([*map(str, words), "--json"]).splitlines())
    return [[(d["label"], d["score"], d["box"]) for d in row["detections"]] for row in rows]


def theirs(detector: nudenet.NudeDetector, photos: list[Path]) -> list[Found]:
    return [[(d["class"], d["score"], d["box"]) for d in detector.detect(str(p))] for p in photos]


def agree(own: Found, other: Found) -> bool:
    """Within 3 pixels and 0.02."""
    return len(own) == len(other) and all(
        a[0] == b[0]
        and abs(a[1] - b[1]) <= 0.02
        and all(abs(x - y) <= 3 for x, y in zip(a[2], b[2], strict=True))
        for a, b in zip(own, other, strict=True)
    )


def measure(name: str, photos: list[Path], rounds: int) -> list[str | Ratio]:
    detector = nudenet.NudeDetector()
    own, alone, other = times = [[0.0] * rounds for _ in range(3)]
    for turn in range(rounds):
        marks = [time.perf_counter()]
        found = ours(photos)
        marks.append(time.perf_counter())
        ours(photos, "--threads=1")
        marks.append(time.perf_counter())
        expected = theirs(detector, photos)
        marks.append(time.perf_counter())
        for i, each in enumerate(times):
            each[turn] = marks[i + 1] - marks[i]
    each_ms = f"{1000 * statistics.median(own) / len(photos):.1f}"
    same = f"{sum(map(agree, found, expected))} of {len(photos)}"
    return [name, each_ms, Ratio(other, own), Ratio(other, alone), same]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/boxes", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="of your own JPEG photos")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    rows = [measure(f.name, sorted(f.glob("*.[jJ][pP]*[gG]")), given.rounds) for f in given.folders]
    with tempfile.TemporaryDirectory() as work, Image.open(ROOT / "models/cat.jpg") as cat:
        for width, height, count in [(640, 480, 200), (4000, 3000, 20)]:
            cat.resize((width, height)).save(photo := Path(work, "cat.jpg"), quality=90)
            rows.append(measure(f"{width}x{height}", [photo] * count, given.rounds))
    print(table(["Photos", "infer, ms each", "Lead", "Lead on one thread", "Same boxes"], rows))


if __name__ == "__main__":
    main()
