"""Proves and measures the CUDA back end on this host's GPU. tools/gpu-check starts it."""

import argparse
import sys
from pathlib import Path

from gpu_fit import misfit

STAGE_SECONDS = {
    "doctor": 30,
    "operators": 120,
    "models": 150,
    "server": 60,
    "pressure": 90,
    "sanitizer": 150,
    "speed": 300,
    "cpu": 90,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/gpu-check", description=__doc__)
    add = parser.add_argument
    add("stages", nargs="*", help=f"any of {', '.join(STAGE_SECONDS)}; all by default")
    add("--bundle", type=Path, required=True, help="as tools/gpu-bundle made it")
    add("--report", type=Path, help="also write the report here, and every command to REPORT.log")
    add("--only", default="", metavar="REGEX", help="run only the cases whose names match")
    add("--patience", type=float, default=1, help="multiply each stage's time limit by this")
    add("--rehearse", type=Path, metavar="SIMULATOR", help="use a simulated GPU")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(STAGE_SECONDS):
        parser.error(f"there is no stage {', '.join(sorted(unknown))}")
    if not (arguments.bundle / "bin/infer").exists():
        parser.error(f"{arguments.bundle} holds no bundle; run tools/gpu-bundle first")
    if not arguments.rehearse and (reason := misfit()):
        parser.exit(2, f"{parser.prog}: {reason}\n")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    import gpu_stages  # It imports PyTorch, which may fail on a host that does not fit.

    names = arguments.stages or STAGE_SECONDS
    return gpu_stages.run(arguments, {s: STAGE_SECONDS[s] * arguments.patience for s in names})


if __name__ == "__main__":
    sys.exit(main())
