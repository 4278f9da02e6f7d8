"""Runs the stages of the check in turn."""

import argparse
import functools
import tempfile
from pathlib import Path

import gpu_proofs
import gpu_server
import gpu_speed
from gpu_host import Host
from gpu_report import Report

STAGES = {
    "doctor": gpu_proofs.doctor,
    "operators": gpu_proofs.operators,
    "models": gpu_proofs.models,
    "server": gpu_server.server,
    "pressure": gpu_proofs.pressure,
    "sanitizer": gpu_proofs.sanitizer,
    "speed": gpu_speed.speed,
    "cpu": gpu_speed.cpu,
}


def run(arguments: argparse.Namespace, limits: dict[str, float]) -> int:
    """PyTorch computes nothing in this process, since neither its threads nor CUDA bear a fork."""
    report = Report(arguments.report, arguments.only)
    simulator = arguments.rehearse and arguments.rehearse.absolute()
    report.say("# A rehearsal on a simulated GPU" if simulator else "# GPU check")
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        host = Host(arguments.bundle.resolve(), Path(scratch), simulator, report)
        for stage, seconds in limits.items():
            if simulator:
                host.leave_free(None)
            if not report.stage(stage, seconds, functools.partial(STAGES[stage], host)):
                failed.append(stage)
    report.say(f"\nFailed: {', '.join(failed)}" if failed else "\nEvery stage passed.")
    return 1 if failed else 0
