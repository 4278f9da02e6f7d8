"""The sections that time a loaded model: beside its peers, and on larger inputs."""

import dataclasses
import functools
import itertools
import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from chart import draw
from networks import Network, prepare, with_free_shapes
from peers import PEERS, PEERS_AT_DEFAULTS, Peer, plain_session
from precisions import Precision
from quantisation import in_int8
from report import Ratio, table
from runners import Runner, started
from samples import on_the_cat
from sections import Setup

TURN_MS = 150
SCALING_ROUNDS = 5
REFERENCE = PEERS[0].name
SCALING_MODELS = ("mobilenetv2", "inceptionv3", "resnet50")
HEADLINE_PEERS = (REFERENCE, "OpenVINO")


@dataclass(frozen=True)
class Race:
    title: str
    threads: int
    turns: dict[str, list[float]]  # Each runtime's milliseconds in each round.
    difference: float
    wrong: dict[str, float]  # The differences of the peers that are past their bound.

    def medians(self) -> dict[str, float]:
        return {name: statistics.median(times) for name, times in self.turns.items()}

    def speed_up(self, among: tuple[str, ...] = ()) -> Ratio:
        """Over the peer against which it is least."""
        names = [name for name in self.turns if name != "infer" and (not among or name in among)]
        ratios = (Ratio(self.turns[name], self.turns["infer"]) for name in names)
        return min(ratios, key=Ratio.median)


def check_outputs(
    network: Network, precision: Precision, runners: dict[str, Runner]
) -> tuple[float, dict[str, float]]:
    """Returns infer's difference, and those of the peers that are wrong.

    A wrong answer has no speed, so this exits on one, unless a peer gives it at its defaults:
    that is what its users run.
    """
    reference = plain_session(network.file)
    feeds = {reference.get_inputs()[0].name: network.sample()}
    expected = reference.run(None, feeds)[0].ravel()
    differences = {
        name: float(np.abs(runner.output.ravel() - expected).max() / np.abs(expected).max())
        for name, runner in runners.items()
    }
    wrong = {
        name: difference
        for name, difference in differences.items()
        if not difference <= (precision.tolerance if name == "infer" else precision.peer_tolerance)
    }
    for name, difference in wrong.items():
        if name == "infer" or precision.is_pinned:
            subject = f"{network.title}, {precision.name}: {name}"
            sys.exit(f"{subject} differs from the reference by {difference:.1e} of the largest")
    return differences["infer"], wrong


def take_turns(runners: dict[str, Runner], rounds: int) -> dict[str, list[float]]:
    """Each runtime's milliseconds in each round."""
    runs = max(3, round(TURN_MS / runners[REFERENCE].median_ms(1)))
    turns: dict[str, list[float]] = {name: [] for name in runners}
    for number in range(rounds):
        for name in reversed(runners) if number % 2 else runners:
            turns[name].append(runners[name].median_ms(runs))
    return turns


def peers_for(setup: Setup, precision: Precision) -> list[Peer]:
    chosen = {peer.name for peer in setup.peers}
    return [p for p in (PEERS if precision.is_pinned else PEERS_AT_DEFAULTS) if p.name in chosen]


def race(setup: Setup, precision: Precision, model: str, threads: int) -> Race:
    network = prepare(model, setup.work)
    print(f"{network.title}, {precision.name}, threads: {threads}", file=sys.stderr)
    if not precision.is_pinned:
        network = on_the_cat(network)
    if precision.is_quantised:
        network = in_int8(network)
    infer = dataclasses.replace(setup.infer, flags=precision.flags)
    with started(infer, peers_for(setup, precision), network, threads) as runners:
        difference, wrong = check_outputs(network, precision, runners)
        turns = take_turns(runners, setup.rounds)
    return Race(network.title, threads, turns, difference, wrong)


def race_table(races: list[Race]) -> str:
    """For races among the same runtimes."""
    header = ["Model", "Threads", *(f"{name}, ms" for name in races[0].turns)]
    header += [f"Over {' and '.join(HEADLINE_PEERS)}", "Difference"]
    rows = []
    for race in races:
        times = [
            f"{ms:.1f} (off by {race.wrong[name]:.2f})" if name in race.wrong else f"{ms:.1f}"
            for name, ms in race.medians().items()
        ]
        speed_up = race.speed_up(HEADLINE_PEERS)
        rows.append([race.title, race.threads, *times, speed_up, f"{race.difference:.0e}"])
    return table(header, rows)


def summary_table(results: dict[str, list[Race]], thread_counts: list[int]) -> str:
    rows = []
    for (name, races), threads in itertools.product(results.items(), thread_counts):
        ratios = [race.speed_up().median() for race in races if race.threads == threads]
        mean = statistics.geometric_mean(ratios)
        rows.append([name, threads, f"{mean:.2f}x", f"{min(ratios):.2f}x"])
    return table(["Precision", "Threads", "Geometric mean over all peers", "Least"], rows)


def caption_of(setup: Setup, precision: Precision) -> str:
    """Where each runtime chooses its own arithmetic, the caption says what they chose."""
    if precision.is_pinned or precision.is_quantised:
        return precision.caption
    network = prepare((setup.models or precision.models)[0], setup.work)
    ours = dataclasses.replace(setup.infer, flags=precision.flags).arithmetic(network.file)
    theirs = [f"{peer.name} in {peer.arithmetic()}" for peer in peers_for(setup, precision)]
    return f"{precision.caption}: {', '.join([f'infer in {ours}', *theirs])}"


def speed(setup: Setup) -> str:
    charted = setup.threads[0]
    results, groups, tables = {}, {}, []
    for precision in setup.precisions:
        cases = itertools.product(setup.threads, setup.models or precision.models)
        races = [race(setup, precision, model, threads) for threads, model in cases]
        results[precision.name] = races
        heading = caption_of(setup, precision)
        groups[heading] = {r.title: r.medians() for r in races if r.threads == charted}
        tables.append(f"### {heading}\n\n{race_table(races)}")
    caption = f"Milliseconds a picture, shorter is better. Batch 1, threads: {charted}"
    setup.chart.write_text(draw(caption, groups))
    return "\n\n".join([summary_table(results, setup.threads), *tables])


def pixel_cost(setup: Setup, file: Path, threads: int, shape: Sequence[int], runs: int) -> float:
    result = setup.infer.bench(file, threads, runs, "--shape", "x".join(map(str, shape)))
    return float(result["median_ms"]) / math.prod(shape)


def scaling(setup: Setup) -> str:
    rows = []
    for name in (name for name in SCALING_MODELS if name in (setup.models or SCALING_MODELS)):
        network = prepare(name, setup.work)
        file = with_free_shapes(network, setup.work / "free.onnx")
        _, channels, height, width = usual = network.shape
        wide = [1, channels, round(height * 10**0.5), round(width * 10**0.5)]
        for threads in setup.threads:
            cost = functools.partial(pixel_cost, setup, file, threads)
            ratios = []
            for shape in ([32, *usual[1:]], wide):
                pairs = [(cost(shape, 1), cost(usual, 7)) for _ in range(SCALING_ROUNDS)]
                ratios.append(Ratio(*zip(*pairs, strict=True)))
            rows.append([network.title, threads, *ratios])
    return table(["Model", "Threads", "Batch 32", "Ten times the pixels"], rows)
