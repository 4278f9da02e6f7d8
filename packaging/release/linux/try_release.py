"""Uses the tarball and the wheel as a newcomer would, in a root that has no compiler.

The arguments name the trials: bare, gpu or codecs.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

FROM_WHEEL = Path("venv/bin/infer")

MODULE_TRIAL = """
import infer, PIL.Image, PIL.ImageCms as cms
cat = PIL.Image.open("cat.jpg")
profile = cms.ImageCmsProfile(cms.createProfile("sRGB")).tobytes()
for kind in ("png", "webp", "gif", "tiff"):
    cat.save(f"cat.{kind}", icc_profile=profile)
cat.save("cat.jpeg.tiff", compression="jpeg")
print(infer.Classifier(infer.Model.load("mobilenetv2")).classify("cat.webp")[0].label)
try:
    infer.Model.load("missing.onnx")
except infer.Error as error:
    print(error.code)"""


def run(*words: str | Path, **variables: str) -> str:
    """Returns both streams. A failure shows in them, and so in the check."""
    return subprocess.run(
        words,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


def check(subject: str, output: str, expected: str) -> None:
    if expected not in output:
        sys.exit(f"{subject}: '{expected}' is not in:\n{output}")
    print(f"  {subject}: ok", flush=True)


def install(*packages: str) -> None:
    pip = ["venv/bin/pip", "install", "--quiet", "--no-index", "--find-links=wheels"]
    subprocess.run([*pip, *packages], check=True)


def verdict_from_server(infer: Path) -> str:
    words = [str(infer), "serve", "mobilenetv2", "--port=0", "--unsafe=#281-285", "--block=0.5"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(
                json.loads(line)["url"] for line in server.stderr or [] if "listening" in line
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"{url}/v1/moderate", Path("cat.jpg").read_bytes()) as reply:
                return str(json.load(reply)["results"][0]["verdict"])
        finally:
            server.terminate()


def classify_all(infer: Path) -> None:
    for picture in sorted(Path().glob("cat.*")):
        for decoders in ("confined", "in_process"):
            flags = ["--top=1", "--srgb", f"--decoders={decoders}"]
            check(f"{picture}, {decoders}", run(infer, "mobilenetv2", picture, *flags), " cat\n")


def try_bare(from_tarball: Path) -> None:
    install("pillow")
    check("the Python module", run("venv/bin/python", "-c", MODULE_TRIAL), "cat\nio_error\n")
    Path("clip.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(64))
    Path("photo.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(64))
    for infer in (FROM_WHEEL, from_tarball):
        print(f" {infer}")
        classify_all(infer)
        check("a verdict from the server", verdict_from_server(infer), "block")
        check("infer doctor", run(infer, "doctor"), "driver")
        check("a video without FFmpeg", run(infer, "hash", "clip.mp4"), "package ffmpeg")
        check("HEIC without libheif", run(infer, "hash", "photo.heic"), "package is libheif1")


def try_gpu(from_tarball: Path) -> None:
    """Real cuDNN plans a model for a described GPU, which takes no driver."""
    plan = ["inspect", "mobilenetv2", "--gpu-profile=rtx3060.json"]
    check("no cuDNN", run(FROM_WHEEL, *plan), "libcudnn.so.9: cannot open")
    check("conda's cuDNN", run(from_tarball, *plan, CONDA_PREFIX="/conda"), "cudnn.")
    install("infer[gpu]")
    check("the extra gpu", run(FROM_WHEEL, *plan), "cudnn.")
    check("an active venv's cuDNN", run(from_tarball, *plan, VIRTUAL_ENV="/try/venv"), "cudnn.")


def try_codecs(from_tarball: Path) -> None:
    for command in (
        "ffmpeg -i cat.jpg -vf scale=448:300 -pix_fmt yuv420p cat.mp4",
        "avifenc cat.jpg cat.avif",
        "cjxl cat.jpg cat.jxl",
        "heif-enc cat.jpg -o cat.heic",
    ):
        subprocess.run(command.split(), check=True, capture_output=True)
    classify_all(from_tarball)


def main() -> None:
    os.chdir("/try")
    if compiler := shutil.which("cc"):
        sys.exit(f"this root has a compiler, {compiler}")
    start = time.monotonic()
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    install("infer")
    check("a model by name", run(FROM_WHEEL, "mobilenetv2", "cat.jpg"), "Egyptian cat")
    print(f"  from the wheel to the first answer: {time.monotonic() - start:.0f} s")

    subprocess.run(["tar", "-xf", next(Path("wheels").glob("*.tar.gz"))], check=True)
    from_tarball = next(Path().glob("infer-*/bin/infer"))
    for trial in sys.argv[1:]:
        {"bare": try_bare, "gpu": try_gpu, "codecs": try_codecs}[trial](from_tarball)


if __name__ == "__main__":
    main()
