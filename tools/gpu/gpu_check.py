"""Proves and measures the CUDA back end on this host's GPU. tools/gpu-check starts it."""

import argparse
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import gpu_proofs
import gpu_speed
from gpu_host import CheckError, Host

STAGES = {
    "doctor": gpu_proofs.doctor,
    "operators": gpu_proofs.operators,
    "models": gpu_proofs.models,
    "pressure": gpu_proofs.pressure,
    "sanitizer": gpu_proofs.sanitizer,
    "speed": gpu_speed.speed,
}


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
    return arguments


def passes(host: Host, stage: str) -> bool:
    """A stage that fails, even by a fault of this script, costs no other its turn."""
    host.say(f"\n## {stage}\n")
    start = time.monotonic()
    failure = None
    try:
        STAGES[stage](host)
    except (CheckError, subprocess.TimeoutExpired) as error:
        failure = str(error)
    except Exception:
        failure = traceback.format_exc()
    verdict = "passed" if failure is None else f"FAILED: {failure}"
    host.say(f"\n{stage}, after {time.monotonic() - start:.0f} s, {verdict}")
    return failure is None


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        host = Host(
            arguments.bundle.resolve(),
            Path(scratch),
            time.monotonic() + arguments.seconds,
            arguments.rehearse and arguments.rehearse.absolute(),
        )
        host.leave_free(None)
        host.say("# A rehearsal on a simulated GPU" if host.simulator else "# GPU check")
        failed = [stage for stage in arguments.stages or STAGES if not passes(host, stage)]
    host.say(f"\nFailed: {', '.join(failed)}" if failed else "\nEvery stage passed.")
    if arguments.report:
        arguments.report.write_text("\n".join(host.lines) + "\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
