"""The tarball and the .deb, as their users meet them."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from installed import BUILD, CAT, EXAMPLES, STRICT, build, loaded_library, package, run
from toys import colour_model

HERE = Path(__file__).parent
SIMULATOR = BUILD / "tests/simulated_gpu"
needs_module = pytest.mark.skipif(not SIMULATOR.exists(), reason="the build has no CUDA module")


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


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    strict = [f"-DCMAKE_{language}_FLAGS={' '.join(STRICT)}" for language in ("C", "CXX")]
    build(EXAMPLES, folder, f"-DCMAKE_PREFIX_PATH={prefix}", *strict)
    return folder


def needed_libraries(program):
    return set(re.findall(r"^\s+(lib[\w+-]+)\.so", run("ldd", program), re.MULTILINE))


def test_the_engine_needs_no_codec_and_the_static_engine_no_library(examples, mobilenet):
    runtimes = {"libc", "libm", "libstdc++", "libgcc_s"}
    assert needed_libraries(examples / "tensors") - runtimes == {"libinfer_engine", "libfmt"}
    run("strip", static := examples / "tensors_static")
    assert needed_libraries(static) <= runtimes
    assert static.stat().st_size < 4_500_000
    answer = run(static, mobilenet, CUDA_VISIBLE_DEVICES="")
    assert re.fullmatch(r"-?\d\.\d+ on cpu\n", answer)
    assert run(examples / "tensors", mobilenet, CUDA_VISIBLE_DEVICES="") == answer


@needs_module
def test_the_static_engine_takes_the_gpu_if_it_has_the_module(examples, library, gpu, tmp_path):
    program = shutil.copy(examples / "tensors_static", tmp_path)
    model = colour_model(tmp_path / "colours")
    assert run(program, model, **gpu).endswith(" on cpu\n")
    (tmp_path / "infer-cuda").symlink_to(library.parent / "infer-cuda")
    assert run(program, model, **gpu).endswith(" on cuda:0\n")


def test_the_hub_gives_c_plus_plus_a_model_by_name_or_folder(examples, mobilenet):
    for model in ("mobilenetv2", Path(mobilenet).parent):
        assert run(examples / "by_name", model, CAT) == "Egyptian cat\n"


@pytest.mark.parametrize(
    ("package", "source"), [("engine", "tensors"), ("engine-static", "tensors"), ("hub", "by_name")]
)
def test_pkg_config_knows_each_library(examples, library, tmp_path, package, source):
    folder = library.parent / "pkgconfig"
    words = shlex.split(run("pkg-config", "--libs", f"infer-{package}", PKG_CONFIG_PATH=folder))
    compiled = examples / f"CMakeFiles/{source}.dir/{source}.cpp.o"
    run("c++", compiled, *words, f"-Wl,-rpath,{library.parent}", "-o", tmp_path / "program")
    assert subprocess.run([tmp_path / "program"], capture_output=True).stderr.startswith(b"Usage")


def test_the_examples_build_with_find_package(examples, mobilenet, tmp_path):
    ranking = run(examples / "classify", mobilenet, CAT)
    assert re.match(r"0\.44\d+ Egyptian cat\n", ranking)
    assert run(examples / "classify_c", mobilenet, CAT) == ranking
    good, bad, again = run(examples / "workers", mobilenet, CAT, "gone.jpg", CAT).splitlines()
    assert good == again
    assert good.startswith(f"{CAT}: Egyptian cat (")
    assert bad.startswith("gone.jpg: cannot open")

    names = tmp_path / "names"
    names.write_text(f"{CAT}\n{names}\n" * 3)
    with names.open() as uploads:
        verdicts = run(examples / "moderate", mobilenet, "Egyptian cat", stdin=uploads).splitlines()
    assert verdicts.count(f"{CAT}: review (unsafe)") == 3
    assert sum(line.startswith(f"{names}: review (not a JPEG") for line in verdicts) == 3


def test_c_needs_only_pkg_config(flags, mobilenet, tmp_path):
    run("cc", "-std=c99", *STRICT, EXAMPLES / "classify.c", *flags, "-o", tmp_path / "classify")
    assert "Egyptian cat" in run(tmp_path / "classify", mobilenet, CAT)


def test_the_library_exports_its_interface_and_no_other_project_s_names(library):
    """A line may be added to the list. To remove or change one is to break programs."""
    lines = run("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    noise = r"^\w+ \w |\[abi:cxx11]|__cxx11::|, 18446744073709551615ul|, std::allocator<long> ?"
    exported = {re.sub(noise, "", line).removesuffix("@@INFER_0") for line in lines}
    assert set((HERE / "exported_symbols.txt").read_text().splitlines()) <= exported
    for binary in library.parent.glob("libinfer*.so"):
        names = run("nm", "--dynamic", "--defined-only", "--just-symbols", binary).split()
        assert not [n for n in names if not re.match(r"INFER_0|infer_|_Z[A-Z]+5infer", n)]
    assert "[libinfer.so.3]" in run("readelf", "--dynamic", library)


def test_the_library_leaves_the_host_s_process_alone(host, mobilenet, gpu):
    devices = gpu if SIMULATOR.exists() else {"CUDA_VISIBLE_DEVICES": ""}
    lines = run(host, MODEL=mobilenet, PICTURE=CAT, **devices).splitlines()
    assert [line.rpartition(": ")[2] for line in lines] == ["yes"] * 8, lines


def test_the_library_takes_nothing_from_a_host_s_protobuf_or_eigen(library):
    """The loader would give it the host's functions of those names, whatever their version."""
    for binary in (library, *library.parent.glob("infer-cuda/*")):
        assert "protobuf" not in run("readelf", "--dynamic", binary)
        symbols = run("nm", "--dynamic", "--demangle", binary)
        assert not re.search(r"(?<![\w:])(google|onnx|Eigen\w*)::", symbols)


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
