"""The ways in that build the library afresh, from the checkout's last commit."""

import re
import shutil
import sys

import pytest
from installed import CAT, EXAMPLES, ROOT, build, loaded_library, run

pytestmark = pytest.mark.slow


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


def test_fetch_content_builds_the_library_and_no_more(clone, mobilenet, tmp_path):
    (service := tmp_path / "service").mkdir()
    shutil.copy(EXAMPLES / "classify.cpp", service)
    (service / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(service CXX)
        include(FetchContent)
        FetchContent_Declare(infer GIT_REPOSITORY {clone.as_uri()} GIT_TAG origin/HEAD)
        FetchContent_MakeAvailable(infer)
        add_executable(classify classify.cpp)
        target_link_libraries(classify PRIVATE infer::infer)""")
    build(service, folder := tmp_path / "build")
    shutil.rmtree(clone)
    assert "Egyptian cat" in run(folder / "classify", mobilenet, CAT)
    assert loaded_library(folder / "classify").is_relative_to(folder)
    assert not {path.name for path in (folder / "_deps/infer-build").iterdir()} & {"tests", "tools"}


def test_the_engine_builds_with_no_codec_boost_or_curl(clone, mobilenet, tmp_path):
    (service := tmp_path / "service").mkdir()
    (service / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(service CXX)
        set(INFER_ENGINE_ONLY ON)
        add_subdirectory({clone} infer)
        add_executable(tensors {EXAMPLES}/tensors.cpp)
        target_link_libraries(tensors PRIVATE infer::engine_static)""")
    build(service, folder := tmp_path / "build", "-DINFER_CUDA=OFF")
    assert run(folder / "tensors", mobilenet).endswith(" on cpu\n")
    searched = (folder / "CMakeCache.txt").read_text()
    assert not re.search("JPEG|PNG|Boost|CURL|LCMS|seccomp|yaml", searched)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip_gives_the_module_and_the_command(clone, mobilenet, tmp_path, way):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    source = f"git+{clone.as_uri()}"
    if way == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ".", cwd=clone)
        (source,) = tmp_path.glob("*.whl")
    run(programs / "pip", "install", source)
    shutil.rmtree(clone)

    assert "Egyptian cat" in run(programs / "infer", mobilenet, CAT, cwd=tmp_path)
    code = "print(infer.Classifier(infer.Model.load(argv[1])).classify(argv[2])[0].label)"
    code = f"import infer; from sys import argv; {code}"
    assert run(programs / "python", "-c", code, mobilenet, CAT, cwd=tmp_path) == "Egyptian cat\n"
    assert next(tmp_path.glob("venv/lib/*/site-packages/infer/py.typed"))
    assert "--max-queue" in run(programs / "infer", "serve", "--help")
    for name in ("LICENSE", "NOTICE"):
        assert next(tmp_path.glob(f"venv/lib/*/site-packages/infer-*.dist-info/licenses/{name}"))
