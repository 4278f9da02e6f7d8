"""Puts `infer serve` under load on loopback, and prints the tables of docs/serving.md."""

import argparse
import asyncio
import os
import random
import re
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from load_cases import ROOT, heavy_animation, mixed_cases, offline, photograph, timed_case
from load_clients import Case, Tally, check_health, closed_loop, loiter, open_loop, post, repeat
from report import Ratio, table

CORES = sorted(os.sched_getaffinity(0))
CONNECTIONS = 8 * len(CORES)


@dataclass
class Setup:
    infer: Path
    model: Path
    seconds: float
    rounds: int
    requests: int


@dataclass
class Server:
    """One process, or several that share the connections evenly."""

    processes: list[subprocess.Popen[bytes]]
    ports: list[int]

    def mib(self, measure: str = "Pss") -> float:
        """With its decoders. Pss counts shared pages once; Rss is steady as others start."""
        lists = [
            f for each in self.processes for f in Path(f"/proc/{each.pid}").glob("task/*/children")
        ]
        family = [str(each.pid) for each in self.processes]
        with suppress(OSError):  # Threads come and go.
            for file in lists:
                family += file.read_text().split()
        texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in family]
        return sum(int(re.findall(rf"{measure}: +(\d+)", text)[0]) for text in texts) / 1024

    def load(self, case: Case, seconds: float) -> Tally:
        tally = asyncio.run(closed_loop(self.ports, repeat(case, seconds), CONNECTIONS))
        if tally.wrong or tally.refused:
            sys.exit(f"load: {tally.wrong + tally.refused} failures from ports {self.ports}")
        return tally


@contextmanager
def started(command: list[str], **variables: str) -> Iterator[Server]:
    """Waits until the log has named a port."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(command, stderr=log, env=os.environ | variables)
        try:
            while "http:" not in (text := Path(log.name).read_text()):
                if process.poll() is not None:
                    sys.exit(f"load: the server did not start:\n{text}")
                time.sleep(0.05)
            yield Server([process], [int(re.findall(r"http://127.0.0.1:(\d+)", text)[0])])
        finally:
            process.terminate()
            process.wait()


@contextmanager
def ours(setup: Setup, *flags: str, cores: list[int] = CORES) -> Iterator[Server]:
    pinned = ["taskset", "-c", ",".join(map(str, cores))]
    command = [str(setup.infer), "serve", str(setup.model), "--port=0", "--device=cpu", *flags]
    with started(pinned + command) as server:
        yield server


@contextmanager
def theirs(setup: Setup, workers: int, draft: bool = False) -> Iterator[Server]:
    """Each worker has a port. On a shared one, a single worker may accept every connection."""
    uvicorn = [sys.executable, "-m", "uvicorn", "--app-dir", str(Path(__file__).parent)]
    command = [*uvicorn, "load_peer:app", "--port=0", "--no-access-log"]
    variables = {
        "MODEL": str(setup.model),
        "THREADS": str(max(len(CORES) // workers, 1)),
        "DRAFT": "yes" if draft else "",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    with ExitStack() as stack:
        parts = [stack.enter_context(started(command, **variables)) for _ in range(workers)]
        yield Server([part.processes[0] for part in parts], [part.ports[0] for part in parts])


def race(setup: Setup, title: str, picture: bytes, with_draft: bool) -> str:
    """The servers take turns. Each ratio is the median of the rounds' own."""
    case = timed_case(setup.infer, setup.model, picture)
    with ExitStack() as stack:
        peers = {f"FastAPI, {n} worker(s)": n for n in sorted({1, len(CORES), 2 * len(CORES)})}
        servers = {"infer": stack.enter_context(ours(setup))}
        servers |= {name: stack.enter_context(theirs(setup, n)) for name, n in peers.items()}
        if with_draft:
            name = f"FastAPI, {len(CORES)} worker(s), with Pillow's `draft`"
            servers[name] = stack.enter_context(theirs(setup, len(CORES), draft=True))
        tallies: dict[str, list[Tally]] = {name: [] for name in servers}
        for server in servers.values():
            server.load(case, 1)
        for _ in range(setup.rounds):
            for name, server in servers.items():
                tallies[name].append(server.load(case, setup.seconds))
    rates = {name: [tally.rate for tally in each] for name, each in tallies.items()}
    best = max(peers, key=lambda name: statistics.median(rates[name]))
    p99 = {
        name: Tally([s for t in each for s in t.latencies]).p99_ms for name, each in tallies.items()
    }

    # Each alone, so that none shares pages with another, and while it is busy.
    mib = {}
    for name in servers:
        workers = peers.get(name, len(CORES))
        with (
            ours(setup) if name == "infer" else theirs(setup, workers, name not in peers) as server
        ):
            mib[name] = asyncio.run(peak_mib(server, case))

    speed_ups = {name: Ratio(rates["infer"], rates[name]) for name in servers if name != "infer"}
    rows = [
        [
            name,
            f"{statistics.median(rates[name]):.1f}",
            speed_ups.get(name, ""),
            f"{p99[name]:.0f}",
            f"{mib[name]:.0f}",
        ]
        for name in servers
    ]
    header = [f"{title}, {len(picture) // 1000} kB", "Requests/s", "infer's lead", "p99, ms", "MiB"]
    return f"{table(header, rows)}\n\nThe fastest peer without `draft` is {best}."


async def peak_mib(server: Server, case: Case) -> float:
    load = asyncio.create_task(closed_loop(server.ports, repeat(case, 3), CONNECTIONS))
    peak = 0.0
    while not load.done():
        await asyncio.sleep(0.1)
        peak = max(peak, server.mib())
    return peak


def speed(setup: Setup) -> str:
    small = race(setup, "640x480", photograph(640, 480), with_draft=False)
    return small + "\n\n" + race(setup, "4000x3000", photograph(4000, 3000), with_draft=True)


def soak(setup: Setup) -> str:
    likeliest = offline([str(setup.infer), str(setup.model)], photograph(300, 300))["predictions"]
    policy = ["--unsafe", likeliest[0]["label"], "--review=0.05", "--block=0.3", "--device=cpu"]
    cases = mixed_cases([str(setup.infer), "moderate", str(setup.model), *policy])
    chance = random.Random(0)
    wrong, mib = 0, []
    with ours(setup, *policy) as server:
        for _ in range(10):
            batch = iter(chance.choices(cases, k=setup.requests // 10))
            tally = asyncio.run(closed_loop(server.ports, batch, CONNECTIONS))
            wrong += tally.wrong + tally.refused
            mib.append(server.mib("Rss"))
    growth = max(mib) / mib[0] - 1
    return (
        f"{setup.requests:,} mixed requests, {wrong} wrong answers. Resident MiB after each tenth: "
        f"{', '.join(f'{each:.1f}' for each in mib)}; at most {growth:.1%} over the first."
    )


async def under_pressure(
    port: int, case: Case, rate: float, crowd: int, seconds: float
) -> tuple[Tally, Tally]:
    """The load's tally and the health checks'. A `rate` of 0 means a closed loop."""
    loiterers = asyncio.create_task(loiter(port, crowd, seconds + 1))
    await asyncio.sleep(1)
    tallies = await asyncio.gather(
        open_loop(port, case, rate, seconds)
        if rate
        else closed_loop([port], repeat(case, seconds), CONNECTIONS),
        check_health(port, seconds),
    )
    await loiterers
    return tallies


def pressure(setup: Setup) -> str:
    """Ten times the load takes a core to send, so here the clients get half of the cores."""
    case = timed_case(setup.infer, setup.model, photograph(640, 480))
    loads = {
        "Capacity": (0, 0),
        "Ten times that": (10, 0),
        "1,000 idle or slow connections": (0, 1000),
        "Both": (10, 1000),
    }
    results: dict[str, list[tuple[Tally, Tally]]] = {name: [] for name in loads}
    with ours(setup, cores=CORES[: max(len(CORES) // 2, 1)]) as server:
        os.sched_setaffinity(0, CORES[len(CORES) // 2 :])
        server.load(case, 1)
        for _ in range(setup.rounds):
            for name, (factor, crowd) in loads.items():
                rate = factor and factor * results["Capacity"][-1][0].rate
                work = under_pressure(server.ports[0], case, rate, crowd, setup.seconds)
                results[name].append(asyncio.run(work))
        os.sched_setaffinity(0, CORES)
    rows = []
    for name, rounds in results.items():
        rates = [load.rate for load, _ in rounds]
        share = Ratio(rates, [load.rate for load, _ in results["Capacity"]])
        failures = sum(load.wrong + health.wrong + health.refused for load, health in rounds)
        rows.append(
            [
                name,
                f"{statistics.median(rates):.1f}",
                f"{statistics.median(load.refused / load.seconds for load, _ in rounds):.0f}",
                share,
                f"{1e3 * max(max(health.latencies) for _, health in rounds):.0f}",
                failures,
            ]
        )
    header = ["Load", "Answers/s", "503s/s", "Of capacity", "Slowest health check, ms", "Failures"]
    return table(header, rows)


def fairness(setup: Setup) -> str:
    """Small photos, one at a time, while 64 heavy animations are being judged."""
    case = timed_case(setup.infer, setup.model, photograph(640, 480))
    wire = post("/v1/moderate", heavy_animation())
    with ours(setup, "--unsafe=airliner", "--threads=2") as server, ExitStack() as heavy:
        for _ in range(64):
            heavy.enter_context(socket.create_connection(("127.0.0.1", server.ports[0]))).sendall(
                wire
            )
        tally = asyncio.run(closed_loop(server.ports, repeat(case, setup.seconds), 1))
    usual, most = 1e3 * statistics.median(tally.latencies), 1e3 * max(tally.latencies)
    return (
        f"Beside 64 heavy animations, a small photo takes {usual:.0f} ms, and at most {most:.0f}; "
        f"{tally.wrong + tally.refused} failed."
    )


def lists(setup: Setup) -> str:
    """Photos that are on no list, since a match would spare the model's run."""
    chance = random.Random(0)
    wire = post("/v1/moderate", photograph(640, 480))
    case = Case(wire, lambda status, body: status == 200 and b'"verdict":"allow"' in body)
    with tempfile.NamedTemporaryFile("w") as hashes:
        hashes.writelines(f"{chance.getrandbits(256):064x}\n" for _ in range(1_000_000))
        hashes.flush()
        with (
            ours(setup, "--unsafe=airliner") as plain,
            ours(setup, "--unsafe=airliner", "--block-list", hashes.name) as listing,
        ):
            rounds = [
                [server.load(case, setup.seconds).rate for server in (listing, plain)]
                for _ in range(setup.rounds)
            ]
            more = listing.mib() - plain.mib()
    ratio = Ratio([each[0] for each in rounds], [each[1] for each in rounds])
    return f"With a million hashes to block: {ratio} of the throughput, and {more:.0f} MiB more."


def replicas(setup: Setup) -> str:
    case = timed_case(setup.infer, setup.model, photograph(640, 480))

    async def stop_one_midway(port: int, replica: Server) -> Tally:
        asyncio.get_running_loop().call_later(setup.seconds, replica.processes[0].terminate)
        return await closed_loop([port], repeat(case, 2 * setup.seconds), CONNECTIONS)

    with ours(setup) as a, ours(setup) as b, socket.create_server(("127.0.0.1", 0)) as front:
        proxy = subprocess.Popen(
            ["haproxy", "-q", "-db", "-f", ROOT / "tools/server/deploy/haproxy.cfg"],
            pass_fds=[front.fileno()],
            env={
                "PATH": os.environ["PATH"] + ":/usr/sbin",
                "FRONT": f"fd@{front.fileno()}",
                "REPLICA_A": f"127.0.0.1:{a.ports[0]}",
                "REPLICA_B": f"127.0.0.1:{b.ports[0]}",
            },
        )
        try:
            tally = asyncio.run(stop_one_midway(front.getsockname()[1], a))
        finally:
            proxy.kill()
        lost, status = tally.wrong + tally.refused, a.processes[0].wait()
    return (
        f"{len(tally.latencies)} requests through HAProxy, {lost} lost; the stopped replica's "
        f"status was {status}."
    )


def main() -> None:
    sections = {
        section.__name__: section for section in (speed, soak, pressure, fairness, lists, replicas)
    }
    parser = argparse.ArgumentParser(prog="tools/bench/load", description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--infer", type=Path, default=ROOT / "build/bin/infer")
    parser.add_argument("--model", type=Path, help="MobileNetV2; speed needs one of the catalogue")
    parser.add_argument("--seconds", type=float, default=5, help="of each turn (5)")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contestant (5)")
    parser.add_argument("--requests", type=int, default=50_000, help="in the soak (50000)")
    given = parser.parse_args()
    model = given.model or Path(
        subprocess.check_output([ROOT / "models/download", "mobilenetv2"], text=True).strip()
    )
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    setup = Setup(given.infer, model, given.seconds, given.rounds, given.requests)
    for name in given.sections:
        print(f"### {name.capitalize()}\n\n{sections[name](setup)}\n", flush=True)


if __name__ == "__main__":
    main()
