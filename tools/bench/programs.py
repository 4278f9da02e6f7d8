"""The sections that measure whole commands, from their start to their exit."""

import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from networks import CAT, TITLES, download
from peers import package_folder
from PIL import Image
from report import Ratio, table
from runners import Outcome, measure
from sections import Setup

SCRIPT = [sys.executable, str(Path(__file__).with_name("usual_script.py"))]
START_MODELS = ("mobilenetv2", "inceptionv3")
PHOTOGRAPHS = 40


def take_turns(commands: list[list[str]], rounds: int) -> list[list[Outcome]]:
    """Each command's outcomes. Exits unless all give every picture the same best class."""
    turns = [[measure(command) for command in commands] for _ in range(rounds)]
    best = [[json.loads(line)["predictions"][0]["index"] for line in o.lines] for o in turns[0]]
    if any(classes != best[0] for classes in best):
        sys.exit(f"the commands disagree on the best classes: {best}")
    return [list(outcomes) for outcomes in zip(*turns, strict=True)]


def seconds(outcomes: list[Outcome]) -> list[float]:
    return [outcome.seconds for outcome in outcomes]


def peak_mib(outcomes: list[Outcome]) -> float:
    return statistics.median(outcome.peak_mib for outcome in outcomes)


def start(setup: Setup) -> str:
    rows = []
    for name in START_MODELS:
        model = download(name, setup.work)
        commands = [setup.infer.command(model, CAT), [*SCRIPT, str(model), str(CAT)]]
        both = ours, theirs = take_turns(commands, setup.rounds)
        speed_up = Ratio(seconds(theirs), seconds(ours))
        memory = peak_mib(ours) / peak_mib(theirs)
        rows.append(
            [
                TITLES[name],
                *(f"{1e3 * statistics.median(seconds(outcomes)):.0f}" for outcomes in both),
                speed_up,
                *(f"{peak_mib(outcomes):.0f}" for outcomes in both),
                f"{memory:.2f}x",
            ]
        )
    time = ["infer, ms", "Script, ms", "Speed-up"]
    return table(["Model", *time, "infer, MiB", "Script, MiB", "Memory"], rows)


def make_photograph(file: Path) -> Path:
    """The cat at 4000x3000, with enough grain to make the file as large as a phone's."""
    with Image.open(CAT) as cat:
        pixels = np.asarray(cat.resize((4000, 3000), Image.Resampling.BICUBIC))
    grain = 5 * np.random.default_rng(0).standard_normal((3000, 4000, 1), np.float32)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(file, quality=90)
    return file


def folder_of(picture: Path, count: int) -> Path:
    folder = picture.with_name(f"{picture.stem}-{count}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:04}.jpg").hardlink_to(picture)
    return folder


def pictures(setup: Setup) -> str:
    model = download("mobilenetv2", setup.work)
    photograph = make_photograph(setup.work / "photograph.jpg")
    folder = folder_of(photograph, PHOTOGRAPHS)
    commands = {
        "infer": setup.infer.command(model, folder),
        "infer `--exact-decode`": setup.infer.command(model, folder, "--exact-decode"),
        "Script": [*SCRIPT, str(model), str(folder)],
        "Script with Pillow's `draft`": [*SCRIPT, str(model), str(folder), "--draft"],
    }
    rounds = (setup.rounds + 2) // 3
    results = dict(zip(commands, take_turns(list(commands.values()), rounds), strict=True))
    rows = []
    for name, outcomes in results.items():
        speed_up = Ratio(seconds(results["Script"]), seconds(outcomes))
        rate = PHOTOGRAPHS / statistics.median(seconds(outcomes))
        cell = speed_up if name != "Script" else ""
        rows.append([name, f"{rate:.1f}", cell, f"{peak_mib(outcomes):.0f}"])

    few = peak_mib(results["infer"])
    many = measure(setup.infer.command(model, folder_of(photograph, 10 * PHOTOGRAPHS))).peak_mib
    return (
        table(["Program", "Pictures a second", "Over the script", "Peak MiB"], rows)
        + f"\n\nEach file is {photograph.stat().st_size / 1e6:.1f} MB. infer peaks at {few:.1f} MiB"
        + f" on {PHOTOGRAPHS} of them, and at {many:.1f} MiB on ten times as many."
    )


def size(setup: Setup) -> str:
    def stripped_mb(library: Path) -> float:
        subprocess.run(["strip", library, "-o", setup.work / "stripped"], check=True)
        return (setup.work / "stripped").stat().st_size / 1e6

    ours = stripped_mb(setup.infer.program.parent.parent / "lib/libinfer.so")
    theirs = stripped_mb(next(package_folder("onnxruntime").glob("capi/libonnxruntime.so*")))
    row = [f"{ours:.1f}", f"{theirs:.1f}"]
    return table(["`libinfer.so`, MB", "`libonnxruntime.so`, MB"], [row])
