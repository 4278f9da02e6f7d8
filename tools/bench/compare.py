"""Measures infer beside its peers, and prints the tables of docs/performance.md."""

import argparse
import importlib.metadata
import importlib.util
import os
import platform
import re
import sys
import time
from pathlib import Path

import latency
import programs
from headline import headline
from networks import ROOT, TITLES, download
from peers import PEERS
from precisions import FP32, PRECISIONS
from runners import Infer
from sections import Setup

SECTIONS = {
    "speed": latency.speed,
    "scaling": latency.scaling,
    "start": programs.start,
    "pictures": programs.pictures,
    "size": programs.size,
}
PAGE = ROOT / "docs/performance.md"


def processor_name() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1] if named else platform.machine()


def describe_host(setup: Setup) -> str:
    profile = setup.infer.bench(download("mobilenetv2", setup.work), 1, 1, "--profile")
    instruction_set = profile["steps"][-1]["kernel"].rpartition(".")[2]
    packages = {peer.name: peer.package for peer in setup.peers} | {"Pillow": "pillow"}
    versions = [f"{name} {importlib.metadata.version(key)}" for name, key in packages.items()]
    return (
        f"- Host: {processor_name()}, {len(os.sched_getaffinity(0))} cores,"
        f" `{instruction_set}` kernels."
        f" One core's FMA peak is {profile['peak_gflops']:.0f} GFLOP/s.\n"
        f"- Peers: {', '.join(versions)}.\n"
        f"- Rounds: {setup.rounds}, and a third as many for pictures."
    )


def update_page(page: Path, section: str, text: str) -> None:
    """Replaces what lies between the section's two marks."""
    before, opening, rest = page.read_text().partition(f"<!-- {section} -->")
    _, closing, after = rest.partition(f"<!-- /{section} -->")
    if not closing:
        sys.exit(f"{page} has no marks for '{section}'")
    page.write_text(f"{before}{opening}\n\n{text}\n\n{closing}{after}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/run", description=__doc__)
    add = parser.add_argument
    installed = [peer.package for peer in PEERS if importlib.util.find_spec(peer.package)]
    add("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    add("--models", nargs="+", default=[], help=f"ONNX files, or of {', '.join(TITLES)}")
    add("--precisions", nargs="+", choices=PRECISIONS, help="by default all, or fp32 with --models")
    add("--peers", nargs="+", choices=installed, default=installed, help="onnxruntime always runs")
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--rounds", type=int, default=9, help="by default, %(default)s")
    add("--build", type=Path, default=ROOT / "build", help="the folder that has bin/infer")
    add("--update-docs", action="store_true", help="write the tables and the chart into docs/")
    arguments = parser.parse_args()
    if min(arguments.rounds, *arguments.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    for name in arguments.models:
        if name not in TITLES and not Path(name).is_file():
            parser.error(f"{name} is neither a file nor one of {', '.join(TITLES)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    work = arguments.build.resolve() / "bench"
    work.mkdir(exist_ok=True)
    precisions = arguments.precisions or ([FP32.name] if arguments.models else PRECISIONS)
    setup = Setup(
        infer=Infer(work.parent / "bin/infer"),
        peers=[peer for peer in PEERS if peer is PEERS[0] or peer.package in arguments.peers],
        models=arguments.models,
        precisions=[PRECISIONS[name] for name in precisions],
        threads=arguments.threads,
        rounds=arguments.rounds,
        work=work,
        chart=(PAGE.parent if arguments.update_docs else work) / "speed.svg",
    )
    chosen = {"host": describe_host} | {name: SECTIONS[name] for name in arguments.sections}
    for name, section in chosen.items():
        start = time.monotonic()
        text = section(setup)
        print(f"## {name} ({time.monotonic() - start:.0f} s)\n\n{text}\n", flush=True)
        if arguments.update_docs:
            update_page(PAGE, name, text)
    if arguments.update_docs:
        update_page(ROOT / "README.md", "headline", headline(PAGE.read_text()))


if __name__ == "__main__":
    main()
