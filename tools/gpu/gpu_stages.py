"""Runs the stages of the check in turn."""

import argparse
import subprocess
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


def run(arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        host = Host(
            arguments.bundle.resolve(),
            Path(scratch),
            time.monotonic() + arguments.seconds,
            arguments.rehearse and arguments.rehearse.absolute(),
        )
        host.leave_free(None)
        host.say("# A rehearsal on a simulated GPU" if host.simulator else "# GPU check")
        failed = [stage for stage in arguments.stages if not passes(host, stage)]
    host.say(f"\nFailed: {', '.join(failed)}" if failed else "\nEvery stage passed.")
    if arguments.report:
        arguments.report.write_text("\n".join(host.lines) + "\n")
    return 1 if failed else 0
