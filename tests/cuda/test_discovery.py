"""Which cuDNN infer takes with no flag. Each is a stand-in, whose refusal names its file."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
SIMULATOR = BUILD / "tests/simulated_gpu"
SITE = "lib/python3.12/site-packages"
FROM_PIP = f"{SITE}/nvidia/cudnn/lib"
NONE_IN_THE_SYSTEM = {
    "LD_AUDIT": SIMULATOR / "libhide_library.so",
    "UNLISTED_LIBRARY": "libcudnn.so.9",
}

pytestmark = pytest.mark.skipif(
    not (BUILD / "lib/infer-cuda").exists(), reason="it has no CUDA module"
)


def put_cudnn(folder):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(SIMULATOR / "libother_cudnn.so", folder / "libcudnn.so.9")
    return folder


def unpack(tree):
    """Lays infer out as the tarball does. Links would not do, since infer resolves them."""
    for file in [BUILD / "bin/infer", *BUILD.glob("lib/libinfer*.so.*")]:
        (tree / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tree / file.parent.name)
    shutil.copytree(BUILD / "lib/infer-cuda", tree / "lib/infer-cuda")
    return tree / "bin/infer"


def install_wheel(site_packages):
    program = unpack(site_packages / "infer")
    (site_packages / "infer/__init__.py").touch()
    return program


@pytest.fixture
def folder_taken(model, tmp_path):
    def run(program=BUILD / "bin/infer", **variables):
        profile = ROOT / "tests/cuda/profiles/rtx3060.json"
        done = subprocess.run(
            [
                program,
                "inspect",
                model,
                "--gpu-profile",
                profile,
                "--cache-dir",
                tmp_path / "cache",
            ],
            env={"PATH": os.defpath} | variables,
            capture_output=True,
            text=True,
        )
        found = re.search(r"(/\S+)/libcudnn\.so\.9 is for CUDA 11", done.stderr)
        return Path(found[1]) if found else None

    return run


@pytest.mark.parametrize("place", ["nvidia/cudnn/lib", "torch/lib"])
@pytest.mark.parametrize("site", [SITE, "lib/python3/dist-packages", "target"])
def test_a_wheel_prefers_the_cudnn_beside_it(folder_taken, tmp_path, site, place):
    program = install_wheel(tmp_path / site)
    beside = put_cudnn(tmp_path / site / place)
    assert folder_taken(program, LD_LIBRARY_PATH=put_cudnn(tmp_path / "system")) == beside


def test_a_given_folder_comes_first(folder_taken, tmp_path):
    program = install_wheel(tmp_path / SITE)
    put_cudnn(tmp_path / FROM_PIP)
    given = put_cudnn(tmp_path / "given")
    assert folder_taken(program, INFER_CUDA_PATH=given) == given


def test_a_tarball_takes_nothing_from_the_folder_around_it(folder_taken, tmp_path):
    put_cudnn(tmp_path / "nvidia/cudnn/lib")
    system = put_cudnn(tmp_path / "system")
    assert folder_taken(unpack(tmp_path / "infer"), LD_LIBRARY_PATH=system) == system


def test_a_wheel_searches_its_conda_environment_before_the_active_one(folder_taken, tmp_path):
    program = install_wheel(tmp_path / "own" / SITE)
    own = put_cudnn(tmp_path / "own/lib")
    put_cudnn(tmp_path / "active/lib")
    assert folder_taken(program, CONDA_PREFIX=tmp_path / "active", **NONE_IN_THE_SYSTEM) == own


@pytest.mark.parametrize(
    ("variable", "place"),
    [("VIRTUAL_ENV", FROM_PIP), ("CONDA_PREFIX", FROM_PIP), ("CONDA_PREFIX", "lib")],
)
def test_the_active_environment_comes_after_the_system(folder_taken, tmp_path, variable, place):
    active = {variable: tmp_path / "active"}
    inside = put_cudnn(tmp_path / "active" / place)
    assert folder_taken(**active, **NONE_IN_THE_SYSTEM) == inside
    system = put_cudnn(tmp_path / "system")
    assert folder_taken(**active, LD_LIBRARY_PATH=system) == system


def test_a_remembered_failure_ends_with_another_environment_or_a_new_cudnn(folder_taken, tmp_path):
    (tmp_path / "first" / SITE).mkdir(parents=True)
    first, second = (
        NONE_IN_THE_SYSTEM | {"VIRTUAL_ENV": tmp_path / n} for n in ("first", "second")
    )
    in_second = put_cudnn(tmp_path / "second" / FROM_PIP)
    assert folder_taken(**second) == in_second
    in_first = put_cudnn(tmp_path / "first" / FROM_PIP)
    assert folder_taken(**first) == in_first
    from_conda = put_cudnn(tmp_path / "first/lib")
    assert folder_taken(**first) == from_conda
