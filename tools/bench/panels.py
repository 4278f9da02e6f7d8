"""Counts what moderating finds in everyday edits of photos, for docs/performance.md.

Dogs stand for what is unsafe, and the block list holds the dogs' original photos.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from layouts import LAYOUTS, posted
from PIL import Image
from report import table

ROOT = Path(__file__).resolve().parents[2]
DOGS = range(151, 269)  # ImageNet's classes. The photos' names sort in the same order.
FINDS_DOGS = ["mobilenetv2", f"--unsafe=#{DOGS[0]}-{DOGS[-1]}"]
Result = dict[str, Any]


def opened(path: Path) -> Image.Image:
    with Image.open(path) as photo:
        return photo.convert("RGB")


def write_edits(folder: Path, layout: str, photos: list[Path], others: list[Path]) -> Path:
    folder.mkdir(parents=True)
    for photo in photos:
        random = Random(layout + photo.name)
        rest = map(opened, random.sample(others, 16))
        edit = LAYOUTS[layout](opened(photo), rest.__next__, random)
        (folder / photo.name).write_bytes(posted(edit, random))
    return folder


def moderate(infer: Path, *words: object) -> list[Result]:
    command = [str(word) for word in (infer, "moderate", *words, "--json", "--quiet")]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def percent(answers: list[bool]) -> str:
    return f"{100 * sum(answers) / len(answers):.0f}%"


def measure(infer: Path, dogs: Path, harmless: Path, block_list: Path) -> list[str]:
    hashes = {line.split()[-1]: line.split()[1] for line in block_list.read_text().splitlines()}
    own = {Path(name).name: pdq for name, pdq in hashes.items()}
    # With this rule no view blocks, so the list is asked about every view.
    listed = moderate(infer, "mobilenetv2", dogs, "--unsafe=#0", "--block-list", block_list)
    without = moderate(infer, *FINDS_DOGS, harmless, "--block-list", block_list)
    return [
        percent([each["verdict"] != "allow" for each in moderate(infer, *FINDS_DOGS, dogs)]),
        percent([each["verdict"] != "allow" for each in without]),
        percent(
            [each.get("match", {}).get("hash") == own[Path(each["file"]).name] for each in listed]
        ),
        str(sum("match" in each for each in without)),
        f"{sum(each['views'] for each in without) / len(without):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/panels", description=__doc__)
    parser.add_argument("photos", type=Path, help="a clone of EliSchwartz/imagenet-sample-images")
    parser.add_argument("--filter", help="a model to run on the unedited photos too")
    parser.add_argument("--infer", type=Path, default=ROOT / "build/bin/infer")
    parser.add_argument("--layout", action="append", choices=LAYOUTS, help="all by default")
    given = parser.parse_args()
    photos = sorted(given.photos.glob("*.JPEG"))
    if len(photos) != 1000:
        parser.error(f"{given.photos} does not hold one photo of each of ImageNet's classes")
    dogs = [photos[index] for index in DOGS]
    others = [photo for photo in photos if photo not in dogs]
    harmless = Random(0).sample(others, len(dogs))

    with tempfile.TemporaryDirectory() as work:
        block_list = Path(work, "blocked.txt")
        block_list.write_bytes(subprocess.check_output([given.infer, "hash", *dogs]))
        rows = []
        for layout in given.layout or LAYOUTS:
            with_dog = write_edits(Path(work, layout, "dogs"), layout, dogs, others)
            without = write_edits(Path(work, layout, "harmless"), layout, harmless, others)
            rows.append([layout, *measure(given.infer, with_dog, without, block_list)])
        header = ["Flagged with a dog", "Flagged without", "Found on the list", "False matches"]
        print(table(["Layout", *header, "Runs"], rows))
        unedited = moderate(given.infer, *FINDS_DOGS, *others, "--block-list", block_list)
        print(f"\nFalse matches of unedited photos: {sum('match' in each for each in unedited)}")
    if given.filter:
        results = moderate(given.infer, given.filter, *photos)
        runs = [each["views"] for each in results]
        verdicts = dict(Counter(each["verdict"] for each in results))
        print(f"{given.filter}: {verdicts}; {sum(runs)} runs, and {runs.count(1)} photos take one")


if __name__ == "__main__":
    main()
