"""What tools/gpu-check says of a host that does not fit, and the kernels' machine code."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from gpu_fit import bundle_major
from machine_code import kernels

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
MODULE = BUILD / "lib/infer-cuda/libinfer_cuda.so"

pytestmark = pytest.mark.skipif(not MODULE.exists(), reason="the build has no CUDA module")


@pytest.mark.parametrize("behind", ["driver", "PyTorch"])
def test_a_host_for_another_cuda_is_told_before_any_stage(tmp_path, behind):
    major = bundle_major(BUILD)
    driver, pytorch = (major - 1, major) if behind == "driver" else (major, major - 1)
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").write_text("raise SystemExit('a stage has started')")
    (tmp_path / "torch/version.py").write_text(f"cuda = '{pytorch}.8'")
    result = subprocess.run(
        [ROOT / "tools/gpu-check", "--bundle", BUILD],
        env={
            "PATH": os.environ["PATH"],
            "PYTHON": sys.executable,
            "PYTHONPATH": str(tmp_path),
            "LD_LIBRARY_PATH": str(BUILD / "tests/simulated_gpu"),
            "SIMULATED_GPU": f"driver={driver}000",
        },
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert f"the bundle is for CUDA {major}" in result.stderr
    assert behind in result.stderr
    assert f"for CUDA {major - 1}" in result.stderr


# The fewest loads that a thread must have under way at once: a whole row of a depthwise window with
# its weights, and several terms of a reduction.
LEAST_IN_FLIGHT = {"Depthwise": 6, "Pool": 4, "Reduce": 4, "Standardize": 4, "Watch": 4}


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
def test_the_kernels_load_whole_packs_before_they_compute(architecture):
    found = kernels(MODULE, architecture)
    if not found:
        pytest.skip("the build leaves this architecture out")
    checked = set()
    for name, kernel in found.items():
        family = name.split("<")[0]
        assert not kernel.spills, name
        if family in LEAST_IN_FLIGHT and any(
            wide in name for wide in ("half, 8", "float, 4", "<8>")
        ):
            assert kernel.wide_loads == kernel.loads, name
            assert kernel.in_flight >= LEAST_IN_FLIGHT[family], name
            checked.add(family)
    assert checked == set(LEAST_IN_FLIGHT)
