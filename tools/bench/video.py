"""Times `infer moderate` beside ffmpeg piped into ONNX Runtime, for docs/performance.md."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from load_cases import ROOT
from report import Ratio, table

RATE = 30
SIDE = 224
FFMPEG = ["ffmpeg", "-v", "error", "-y"]


def make_clip(path: Path, width: int, height: int, seconds: int) -> Path:
    """One slow turn of the cat, with grain. Having no cuts, it is sampled just twice a second."""
    steps = f"scale={2 * width}:-2,rotate=t/8:{width}:{height},noise=alls=4:allf=t,format=yuv420p"
    still = ["-loop", "1", "-framerate", str(RATE), "-i", str(ROOT / "models/cat.jpg")]
    frames = ["-frames:v", str(seconds * RATE + 1)]
    subprocess.run([*FFMPEG, *still, "-vf", steps, *frames, "-c:v", "libx264", path], check=True)
    return path


def ours(model: Path, clip: Path) -> int:
    """Returns how many frames the model saw, as the next does."""
    words = [ROOT / "build/bin/infer", "moderate", model, clip, "--unsafe=airliner", "--json"]
    return int(json.loads(subprocess.check_output([*map(str, words), "--device=cpu"]))["views"])


def theirs(session: onnxruntime.InferenceSession, clip: Path) -> int:
    steps = f"select='not(mod(n,{RATE // 2}))',scale={SIDE}:{SIDE}"
    output = ["-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    count = 0
    with subprocess.Popen(
        [*FFMPEG, "-i", clip, "-vf", steps, *output], stdout=subprocess.PIPE
    ) as pipe:
        assert pipe.stdout
        while frame := pipe.stdout.read(SIDE * SIDE * 3):
            pixels = np.frombuffer(frame, np.uint8).reshape(1, SIDE, SIDE, 3).transpose(0, 3, 1, 2)
            session.run(None, {"image": pixels * np.float32(1 / 127.5) - 1})
            count += 1
    return count


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/video", description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="of each clip (30)")
    parser.add_argument("--rounds", type=int, default=7)
    given = parser.parse_args()
    download = [str(ROOT / "models/download"), "mobilenetv2"]
    model = Path(subprocess.check_output(download, text=True).strip())
    programs: dict[str, Callable[[Path], int]] = {"infer": partial(ours, model)}
    for name, threads in [("default threads", 0), ("one thread", 1)]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        programs[name] = partial(theirs, onnxruntime.InferenceSession(model, options))

    rows = []
    with tempfile.TemporaryDirectory() as work:
        for width, height in [(640, 360), (1280, 720), (1920, 1080)]:
            clip = make_clip(Path(work, "clip.mp4"), width, height, given.seconds)
            times: dict[str, list[float]] = {name: [] for name in programs}
            for _ in range(given.rounds):
                for name, program in programs.items():
                    start = time.perf_counter()
                    if (count := program(clip)) != 2 * given.seconds + 1:
                        sys.exit(f"video: {name} saw {count} frames")
                    times[name].append(time.perf_counter() - start)
            own = times.pop("infer")
            leads = [Ratio(each, own) for each in times.values()]
            rows.append([f"{width}x{height}", f"{statistics.median(own):.2f}", *leads])
    print(table(["Clip", "infer, s", *(f"Lead, {name}" for name in list(programs)[1:])], rows))


if __name__ == "__main__":
    main()
