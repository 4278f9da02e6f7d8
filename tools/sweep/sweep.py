"""Exports networks of many families, and compares infer with ONNX Runtime on each."""

import argparse
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from agreement import compare
from catalogue import ENTRIES, Entry, other_shape
from compare import processor_name, update_page
from exports import EXPORTERS, Exports
from latency import REFERENCE, Race, take_turns
from networks import ROOT, Network
from peers import PEERS
from precisions import FAST, FP32
from report import table
from runners import Infer, started

PAGE = ROOT / "docs/sweep.md"
SPEED_TARGET = 0.9
PRECISIONS = FP32, FAST


@dataclass
class Result:
    entry: Entry
    difference: float = 0
    fault: str = ""
    races: list[Race] = field(default_factory=list)

    def is_slow(self, race: Race) -> bool:
        return not self.entry.exemption and race.speed_up().median() < SPEED_TARGET

    def row(self) -> list[str]:
        title = self.entry.title + (" †" if self.entry.exemption else "")
        shape = "x".join(map(str, self.entry.shape[1:]))
        agreement = f"**{self.fault}**" if self.fault else f"{self.difference:.0e}"
        cells = [title, str(self.entry.source), shape, agreement]
        cells += [f"{race.medians()['infer']:.3g}" for race in self.races[:1]]
        for race in self.races:
            cells.append(f"**{race.speed_up()}**" if self.is_slow(race) else str(race.speed_up()))
        return cells


def check(infer: Infer, entry: Entry, network: Network) -> Result:
    """On the shape that is timed, and on another if the model leaves any axis free."""
    shapes = {entry.shape, other_shape(entry)}
    try:
        agreements = [compare(infer, network, shape) for shape in sorted(shapes)]
    except subprocess.CalledProcessError as error:
        return Result(entry, fault=" ".join(error.stderr.split()) or str(error))
    faults = [each.fault() for each in agreements if each.fault()]
    return Result(entry, max(each.difference for each in agreements), next(iter(faults), ""))


def races(infer: Infer, network: Network, threads: int, rounds: int) -> list[Race]:
    """A race for each precision. They share the peer's turns."""
    with started(infer, PEERS[:1], network, threads) as runners:
        ours = {p.name: replace(infer, flags=p.flags).runner(network, threads) for p in PRECISIONS}
        turns = take_turns(ours | {REFERENCE: runners[REFERENCE]}, rounds)
    pairs = ({"infer": turns[name], REFERENCE: turns[REFERENCE]} for name in ours)
    return [Race(network.title, threads, pair, difference=0, wrong={}) for pair in pairs]


def headings(threads: list[int]) -> list[str]:
    return [f"{precision.name} on {count}" for count in threads for precision in PRECISIONS]


def summary(results: list[Result], threads: list[int]) -> str:
    import onnxruntime

    right = [result for result in results if not result.fault]
    lines = [
        f"- Host: {processor_name()}, {len(os.sched_getaffinity(0))} cores."
        f" {REFERENCE} {onnxruntime.__version__}.",
        f"- {len(right)} of {len(results)} networks agree, with a kernel for every step.",
    ]
    bound = [result for result in right if result.races and not result.entry.exemption]
    for index, heading in enumerate(headings(threads) if bound else []):
        ratios = {result.entry.title: result.races[index].speed_up().median() for result in bound}
        least = min(ratios, key=ratios.__getitem__)
        misses = sum(result.is_slow(result.races[index]) for result in bound)
        lines.append(
            f"- {heading}: over {len(bound)} CNNs, the geometric mean is"
            f" {statistics.geometric_mean(ratios.values()):.2f}x.\n  The least is"
            f" {ratios[least]:.2f}x ({least}), and {misses or 'none'} are under {SPEED_TARGET}x."
        )
    return "\n".join(lines)


def report(results: list[Result], threads: list[int]) -> str:
    header = ["Network", "From", "Input", "Difference"]
    header += [f"ms, {first}" for first in headings(threads)[:1]] + headings(threads)
    return summary(results, threads) + "\n\n" + table(header, [each.row() for each in results])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/sweep/run", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default, all: {', '.join(ENTRIES)}")
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    add("--rounds", type=int, default=7, metavar="N", help="by default, 7; 0 only compares")
    add("--build", type=Path, default=ROOT / "build", help="the folder that has bin/infer")
    add("--cache", type=Path, metavar="DIR", help="for the models; by default, BUILD/sweep")
    for exporter in EXPORTERS.values():
        note = f"one that has requirements-{exporter}.txt, which then is not installed"
        add(f"--{exporter}-python", type=Path, metavar="PYTHON", help=note)
    add("--update-docs", action="store_true", help="write the table into docs/sweep.md")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in ENTRIES]:
        parser.error(f"no network is named {unknown[0]}; --help lists them")
    if min(arguments.threads) < 1 or arguments.rounds < 0:
        parser.error("--threads must be at least 1, and --rounds at least 0")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    names = arguments.names or list(ENTRIES)
    threads = arguments.threads if arguments.rounds else []
    infer = Infer(arguments.build.resolve() / "bin/infer")
    pythons = {name: getattr(arguments, f"{name}_python") for name in EXPORTERS.values()}
    exports = Exports((arguments.cache or arguments.build / "sweep").resolve(), pythons)
    exports.make(names)

    results = []
    for name in names:
        network = exports.network(name)
        result = check(infer, ENTRIES[name], network)
        if not result.fault:
            for count in threads:
                result.races += races(infer, network, count, arguments.rounds)
        print(*result.row(), sep="  ", file=sys.stderr)
        results.append(result)
    print(text := report(results, threads))
    if arguments.update_docs:
        update_page(PAGE, "sweep", text)
    sys.exit(any(each.fault or any(map(each.is_slow, each.races)) for each in results))


if __name__ == "__main__":
    main()
