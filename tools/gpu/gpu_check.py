"""Proves and measures the CUDA back end on this host's GPU. tools/gpu-check starts it."""

import argparse
import sys
from pathlib import Path

from gpu_fit import misfit

STAGES = ("doctor", "operators", "models", "pressure", "sanitizer", "speed")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/gpu-check", description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(STAGES)}; all by default")
    parser.add_argument("--bundle", type=Path, required=True, help="as tools/gpu-bundle made it")
    parser.add_argument("--report", type=Path, help="also write the report to this file")
    parser.add_argument("--seconds", type=float, default=465, help="stop after this long (465)")
    parser.add_argument("--rehearse", type=Path, metavar="SIMULATOR", help="use a simulated GPU")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"there is no stage {', '.join(sorted(unknown))}")
    if not (arguments.bundle / "bin/infer").exists():
        parser.error(f"{arguments.bundle} holds no bundle; run tools/gpu-bundle first")
    if not arguments.rehearse and (reason := misfit(arguments.bundle)):
        parser.exit(2, f"{parser.prog}: {reason}\n")
    arguments.stages = arguments.stages or STAGES
    return arguments


def main() -> int:
    arguments = parse_arguments()
    import gpu_stages  # It imports PyTorch, which may fail on a host that does not fit.

    return gpu_stages.run(arguments)


if __name__ == "__main__":
    sys.exit(main())
