"""How tools/gpu-check meets failures, and the kernels' machine code."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from gpu_report import Report, require
from machine_code import kernels

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
FATBIN = BUILD / "runtime/engine/cuda/kernels.fatbin"

pytestmark = pytest.mark.skipif(not FATBIN.exists(), reason="the build has no CUDA module")


def test_a_driver_that_is_too_old_for_pytorch_is_told_before_any_stage(tmp_path):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").write_text("raise SystemExit('a stage has started')")
    (tmp_path / "torch/version.py").write_text("cuda = '13.0'")
    result = subprocess.run(
        [ROOT / "tools/gpu-check", "--bundle", BUILD],
        env={
            "PATH": os.environ["PATH"],
            "PYTHON": sys.executable,
            "PYTHONPATH": str(tmp_path),
            "LD_LIBRARY_PATH": str(BUILD / "tests/simulated_gpu"),
            "SIMULATED_GPU": "driver=12080",
        },
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "PyTorch is for CUDA 13.0, and the driver supports only CUDA 12" in result.stderr


def test_no_failure_crash_or_hang_hides_another_case_or_stage(tmp_path):
    report = Report(tmp_path / "report.md")

    def cases():
        report.case("wrong", require, False, "off by one")
        report.case("buggy", lambda: 1 / 0)
        report.case("right", report.say, "a row")

    def hang():
        report.say("so far")
        time.sleep(600)

    assert not report.stage("cases", 60, cases)
    assert not report.stage("hang", 1, hang)
    assert not report.stage("crash", 60, lambda: os._exit(3))
    assert report.stage("last", 60, lambda: report.say("the end"))
    text = report.file.read_text()
    for piece in ("off by one", "ZeroDivisionError", "a row", "so far", "out of time", "the end"):
        assert piece in text


# The fewest loads that a thread must have under way at once: a whole row of a depthwise window with
# its weights, and several terms of a reduction.
LEAST_IN_FLIGHT = {
    r"depthwise_\d.*|depthwise_.*_packs": 6,
    r"m.*_pool_3x3.*|m.*_pool_.*_packs": 4,
    r"(sum|maximum|standardize|watch)_.*_packs": 4,
}


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
def test_the_kernels_load_whole_packs_before_they_compute(architecture):
    found = kernels(FATBIN, architecture)
    if not found:
        pytest.skip("the build leaves this architecture out")
    checked = set()
    for name, kernel in found.items():
        assert not kernel.spills, name
        for family, least in LEAST_IN_FLIGHT.items():
            if re.fullmatch(family, name):
                assert kernel.wide_loads == kernel.loads, name
                assert kernel.in_flight >= least, name
                checked.add(family)
    assert checked == set(LEAST_IN_FLIGHT)
