"""The sections that time a loaded model: beside its peers, and on larger inputs."""

import functools
import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from chart import draw
from networks import TITLES, Network, prepare, with_free_shapes
from peers import PEERS
from report import Ratio, Setup, table, verdict
from runners import Runner, started

TURN_MS = 150
SCALING_ROUNDS = 5
REFERENCE = PEERS[0].name
TOLERANCE = 1e-4  # Of the reference's largest output.
PEER_TOLERANCE = 1e-3  # Enough to catch a wrong conversion, or half precision.
HEADLINE_MODELS = ("mobilenetv2", "inceptionv3", "resnet50")
HEADLINE_PEERS = (REFERENCE, "OpenVINO")


@dataclass(frozen=True)
class Race:
    title: str
    threads: int
    turns: dict[str, list[float]]  # Each runtime's milliseconds in each round.
    difference: float

    def medians(self) -> dict[str, float]:
        return {name: statistics.median(times) for name, times in self.turns.items()}

    def speed_up(self, among: tuple[str, ...] = ()) -> Ratio:
        """Over the peer against which it is least."""
        names = [name for name in self.turns if name != "infer" and (not among or name in among)]
        ratios = (Ratio(self.turns[name], self.turns["infer"]) for name in names)
        return min(ratios, key=Ratio.median)


def check_outputs(title: str, runners: dict[str, Runner]) -> float:
    """Returns infer's difference. Exits if any is too large: a wrong answer has no speed."""
    expected = runners[REFERENCE].output.ravel()
    differences = {
        name: float(np.abs(runner.output.ravel() - expected).max() / np.abs(expected).max())
        for name, runner in runners.items()
    }
    for name, difference in differences.items():
        if not difference <= (TOLERANCE if name == "infer" else PEER_TOLERANCE):
            sys.exit(f"{title}: {name} differs from {REFERENCE} by {difference:.1e} of the largest")
    return differences["infer"]


def take_turns(runners: dict[str, Runner], rounds: int) -> dict[str, list[float]]:
    """Each runtime's milliseconds in each round."""
    runs = max(3, round(TURN_MS / runners[REFERENCE].median_ms(1)))
    turns: dict[str, list[float]] = {name: [] for name in runners}
    for number in range(rounds):
        for name in reversed(runners) if number % 2 else runners:
            turns[name].append(runners[name].median_ms(runs))
    return turns


def race(setup: Setup, network: Network, threads: int) -> Race:
    print(f"{network.title}, threads: {threads}", file=sys.stderr)
    with started(setup.infer, setup.peers, network, threads) as runners:
        difference = check_outputs(network.title, runners)
        turns = take_turns(runners, setup.rounds)
    return Race(network.title, threads, turns, difference)


def speed_targets(races: list[Race]) -> list[str]:
    """For races on one number of threads."""
    overall = [race.speed_up().median() for race in races]
    mean = statistics.geometric_mean(overall)
    cells = [f"{mean:.3f}x, " + verdict("1.3x", mean >= 1.3)]
    cells.append(f"{min(overall):.3f}x, " + verdict("1x", min(overall) >= 1))
    headline = [race for race in races if race.title in map(TITLES.get, HEADLINE_MODELS)]
    least = min((race.speed_up(HEADLINE_PEERS).median() for race in headline), default=None)
    return [*cells, f"{least:.3f}x, " + verdict("1.25x", least >= 1.25) if least else ""]


def speed(setup: Setup) -> str:
    networks = [prepare(name, setup.work) for name in setup.models]
    races = [race(setup, network, threads) for threads in setup.threads for network in networks]
    by_threads = {n: [race for race in races if race.threads == n] for n in setup.threads}
    charted = by_threads[setup.threads[0]]
    caption = (
        f"Milliseconds a picture, shorter is better. fp32, batch 1, threads: {setup.threads[0]}"
    )
    setup.chart.write_text(draw(caption, {race.title: race.medians() for race in charted}))

    pair = " and ".join(HEADLINE_PEERS)
    header = ["Model", "Threads", *(f"{name}, ms" for name in races[0].turns)]
    header += [f"Over {pair}", "Over all peers", "Difference"]
    rows = [
        [
            race.title,
            race.threads,
            *(f"{ms:.1f}" for ms in race.medians().values()),
            f"{race.speed_up(HEADLINE_PEERS).median():.2f}x",
            race.speed_up(),
            f"{race.difference:.0e}",
        ]
        for race in races
    ]
    summary = ["Threads", "Geometric mean over all peers", "Least over all peers"]
    summary.append(f"Least of the first three models over {pair}")
    targets = [[threads, *speed_targets(group)] for threads, group in by_threads.items()]
    return table(header, rows) + "\n\n" + table(summary, targets)


def pixel_cost(setup: Setup, file: Path, threads: int, shape: Sequence[int], runs: int) -> float:
    result = setup.infer.bench(file, threads, runs, "--shape", "x".join(map(str, shape)))
    return float(result["median_ms"]) / math.prod(shape)


def scaling(setup: Setup) -> str:
    rows = []
    for name in (name for name in HEADLINE_MODELS if name in setup.models):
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
            met = all(ratio.median() <= 1.1 for ratio in ratios)
            rows.append([network.title, threads, *ratios, verdict("1.1x", met)])
    return table(["Model", "Threads", "Batch 32", "Ten times the pixels", "Target"], rows)
