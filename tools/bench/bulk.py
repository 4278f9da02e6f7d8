"""Times `python -m infer.bulk` beside `infer moderate`, and prints the table of docs/bulk.md."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from load_cases import ROOT, photograph
from local_cluster import local_cluster
from report import Ratio, table

CORES = len(os.sched_getaffinity(0))


def seconds_for(command: list[object], environment: Mapping[str, str]) -> float:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"bulk: this failed: {command}\n{done.stderr}")
    return time.perf_counter() - start


def collection(folder: Path, count: int) -> Path:
    """Links to one file, so that the disk plays no part."""
    folder.mkdir()
    (folder / "0.jpg").write_bytes(photograph(640, 480))
    for number in range(1, count):
        (folder / f"{number}.jpg").symlink_to("0.jpg")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/bulk", description=__doc__)
    parser.add_argument("--pictures", type=int, default=4096 * CORES, help="4096 for each core")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    model = subprocess.check_output([ROOT / "models/download", "mobilenetv2"], text=True).strip()
    os.environ["PYTHONPATH"] = str(ROOT / "build/python")

    def command(folder: Path) -> float:
        words = [ROOT / "build/bin/infer", "moderate", model, folder, "--unsafe=tabby", "--json"]
        return seconds_for([*words, "--device=cpu"], os.environ)

    def ray(folder: Path) -> float:
        with (
            local_cluster([CORES // 2, CORES - CORES // 2]) as environment,
            tempfile.TemporaryDirectory() as output,
        ):
            words = [sys.executable, "-m", "infer.bulk", model, folder, "--unsafe=tabby"]
            return seconds_for([*words, "--output", output], environment)

    programs: dict[str, Callable[[Path], float]] = {"`infer moderate`": command, "Ray": ray}
    starts: dict[str, list[float]] = {name: [] for name in programs}
    rates: dict[str, list[float]] = {name: [] for name in programs}
    with tempfile.TemporaryDirectory() as work:
        one, many = (collection(Path(work, str(n)), n) for n in (1, given.pictures))
        for _ in range(given.rounds):
            for name, program in programs.items():
                starts[name].append(program(one))
                rates[name].append(given.pictures / (program(many) - starts[name][-1]))
    rows = [
        [
            name,
            f"{statistics.median(starts[name]):.1f}",
            f"{statistics.median(rates[name]):.0f}",
            Ratio(rates[name], rates["`infer moderate`"]) if program is ray else "",
        ]
        for name, program in programs.items()
    ]
    print(table([f"On {CORES} cores", "Start, s", "Pictures/s after it", "Of the command's"], rows))


if __name__ == "__main__":
    main()
