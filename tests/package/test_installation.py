"""The tarball and the .deb, as their users meet them."""

import os
import re
import shlex
from pathlib import Path

import pytest
from installed import BUILD, CAT, EXAMPLES, STRICT, build, loaded_library, run

HERE = Path(__file__).parent
SIMULATOR = BUILD / "tests/simulated_gpu"
needs_module = pytest.mark.skipif(not SIMULATOR.exists(), reason="the build has no CUDA module")


def package(generator, folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    return next(folder.glob("infer[-_]*"))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "-xf", package("TGZ", tmp_path_factory.mktemp("cpack")), "-C", folder)
    return next(folder.iterdir()).rename(folder / "moved here")


@pytest.fixture(scope="module")
def library(prefix):
    return next(prefix.rglob("libinfer.so"))


@pytest.fixture(scope="module")
def flags(library):
    folder = library.parent / "pkgconfig"
    words = shlex.split(run("pkg-config", "--cflags", "--libs", "infer", PKG_CONFIG_PATH=folder))
    return [*words, f"-Wl,-rpath,{library.parent}"]


@pytest.fixture(scope="module")
def host(flags, tmp_path_factory):
    program = tmp_path_factory.mktemp("host") / "host"
    run("c++", "-std=c++20", *STRICT, HERE / "host.cpp", *flags, "-o", program)
    return program


@pytest.fixture
def gpu(tmp_path):
    return {"LD_LIBRARY_PATH": SIMULATOR, "LD_PRELOAD": "libcuda.so.1", "XDG_CACHE_HOME": tmp_path}


def test_the_tarball_works_where_it_is_moved(prefix, library, mobilenet):
    assert "Egyptian cat" in run(prefix / "bin/infer", mobilenet, CAT)
    assert loaded_library(prefix / "bin/infer") == library.resolve()
    assert "--max-queue" in run(prefix / "bin/infer", "serve", "--help")
    assert loaded_library(prefix / "libexec/infer/infer") == library.resolve()
    assert "Apache License" in (prefix / "share/doc/infer/LICENSE").read_text()
    for file in filter(Path.is_file, prefix.rglob("*")):
        assert os.fsencode(BUILD) not in file.read_bytes(), file


@needs_module
def test_the_moved_library_finds_its_cuda_module(prefix, model, gpu):
    assert "(cuda:0)" in run(prefix / "bin/infer", model, CAT, "--device=cuda", **gpu)


def test_the_deb_holds_the_command_and_names_what_it_needs(tmp_path, mobilenet):
    deb = package("DEB", tmp_path)
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert "Egyptian cat" in run(tmp_path / "root/usr/bin/infer", mobilenet, CAT)
    assert "Apache License" in (tmp_path / "root/usr/share/doc/infer/copyright").read_text()
    depends = run("dpkg-deb", "--field", deb, "Depends")
    for name in ("c6", "fmt", "jpeg", "png", "gif", "webpdemux", "prometheus", "absl"):
        assert f"lib{name}" in depends
    assert not re.search("cuda|cublas|cudnn|infer|-dev", depends)


def test_the_examples_build_with_find_package(prefix, mobilenet, tmp_path):
    strict = [f"-DCMAKE_{language}_FLAGS={' '.join(STRICT)}" for language in ("C", "CXX")]
    build(EXAMPLES, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", *strict)
    ranking = run(tmp_path / "classify", mobilenet, CAT)
    assert re.match(r"0\.44\d+ Egyptian cat\n", ranking)
    with CAT.open() as cat:
        assert run(tmp_path / "classify_c", mobilenet, stdin=cat) == ranking
    good, bad, again = run(tmp_path / "workers", mobilenet, CAT, "gone.jpg", CAT).splitlines()
    assert good == again
    assert good.startswith(f"{CAT}: Egyptian cat (")
    assert bad.startswith("gone.jpg: cannot open")

    names = tmp_path / "names"
    names.write_text(f"{CAT}\n{names}\n" * 3)
    with names.open() as uploads:
        verdicts = run(tmp_path / "moderate", mobilenet, "Egyptian cat", stdin=uploads).splitlines()
    assert verdicts.count(f"{CAT}: review (unsafe)") == 3
    assert sum(line.startswith(f"{names}: review (not a JPEG") for line in verdicts) == 3


def test_c_needs_only_pkg_config(flags, mobilenet, tmp_path):
    run("cc", "-std=c99", *STRICT, EXAMPLES / "classify.c", *flags, "-o", tmp_path / "classify")
    with CAT.open() as cat:
        assert "Egyptian cat" in run(tmp_path / "classify", mobilenet, stdin=cat)


def test_the_library_exports_its_interface_and_nothing_else(library):
    """A line may be added to the list. To remove or change one is to break programs."""
    lines = run("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    noise = r"^\w+ \w |\[abi:cxx11]|__cxx11::|, 18446744073709551615ul|, std::allocator<long> ?"
    exported = sorted({re.sub(noise, "", line) for line in lines} - {"INFER_0"})
    listed = (HERE / "exported_symbols.txt").read_text().splitlines()
    assert exported == [f"{name}@@INFER_0" for name in listed]
    assert "[libinfer.so.3]" in run("readelf", "--dynamic", library)


def test_the_library_leaves_the_host_s_process_alone(host, mobilenet, gpu):
    devices = gpu if SIMULATOR.exists() else {"CUDA_VISIBLE_DEVICES": ""}
    lines = run(host, MODEL=mobilenet, PICTURE=CAT, **devices).splitlines()
    assert [line.rpartition(": ")[2] for line in lines] == ["yes"] * 8, lines


def test_the_library_takes_nothing_from_a_host_s_protobuf_or_eigen(library):
    """The loader would give it the host's functions of those names, whatever their version."""
    for binary in (library, *library.parent.glob("infer-cuda/*")):
        assert "protobuf" not in run("readelf", "--dynamic", binary)
        assert not re.search("google|onnx|Eigen", run("nm", "--dynamic", binary))


def test_the_manual_page_has_every_flag(prefix):
    page = (prefix / "share/man/man1/infer.1").read_text().replace("\\-", "-")
    described = set(re.findall(r"^\.B (?:-.,)?(--[a-z-]+)", page, re.MULTILINE))
    for command in ("", "moderate", "serve", "run", "inspect", "bench", "quantize", "doctor"):
        text = run(prefix / "bin/infer", *command.split(), "--help")
        assert set(re.findall(r"^  (?:-.,)?(--[a-z-]+)", text, re.MULTILINE)) <= described
    assert "--max-queue" in described


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("do", "doctor"),
        ("qu", "quantize"),
        ("quantize --max-dr", "--max-drift"),
        ("serve --max-q", "--max-queue"),
        ("model.onnx --max-q", ""),
        ("model.onnx --device c", "cpu cuda"),
        ("bench --precision ''", "auto fp32 tf32 fp16 fast"),
        ("cache ''", "list clear"),
    ],
)
def test_completion(prefix, tmp_path, line, offered):
    script = f"""source "$0/share/bash-completion/completions/infer"
        COMP_WORDS=("$0/bin/infer" {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _infer; echo "${{COMPREPLY[*]}}" """
    assert run("bash", "-c", script, prefix, cwd=tmp_path).strip() == offered
