"""Runs infer, a peer or any command in a process of its own."""

import ctypes
import json
import multiprocessing
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from networks import Network
from peers import Array, Peer


@dataclass(frozen=True)
class Runner:
    output: Array  # For the network's sample.
    median_ms: Callable[[int], float]  # Of that many runs, after a warm-up.


@dataclass(frozen=True)
class Infer:
    program: Path
    flags: tuple[str, ...] = ()  # For every command.

    def command(self, *arguments: object) -> list[str]:
        words = (self.program, *arguments, *self.flags, "--device", "cpu", "--json")
        return [str(word) for word in words]

    def bench(self, model: Path, threads: int, runs: int, *flags: object) -> Any:
        command = self.command("bench", model, "--threads", threads, "--runs", runs, *flags)
        command.append("--quiet")
        return json.loads(subprocess.check_output(command))

    def arithmetic(self, model: Path) -> str:
        """That of the step which has the most work."""
        steps = self.bench(model, 1, 1, "--profile")["steps"]
        return str(max(steps, key=lambda step: step["flops"])["type"])

    def runner(self, network: Network, threads: int) -> Runner:
        with tempfile.TemporaryDirectory() as folder:
            np.save(data := Path(folder, "input.npy"), network.sample())
            flags = ("--threads", threads, "--output-dir", folder)
            subprocess.check_output(self.command("run", network.file, data, *flags))
            output = np.load(Path(folder, "output_0.npy"))
        shape = ("--shape", "x".join(map(str, network.shape)))
        return Runner(output, lambda n: self.bench(network.file, threads, n, *shape)["median_ms"])


def serve(peer: Peer, model: Path, threads: int, data: Array, parent: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Some peers chat on standard output.
    run = peer.load(model, threads, data)
    parent.send(run())
    while True:
        seconds = []
        for _ in range(1 + parent.recv()):
            start = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - start)
        parent.send(1e3 * statistics.median(seconds[1:]))


class PeerProcess:
    """Loads in the background. It is stopped between its turns, since idle threads may spin."""

    def __init__(self, peer: Peer, network: Network, threads: int) -> None:
        self.failure = f"{peer.name} cannot run {network.title}; --peers can leave it out"
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        arguments = (peer, network.file, threads, network.sample(), far_end)
        self.process = context.Process(target=serve, args=arguments)
        self.process.start()
        far_end.close()

    def runner(self) -> Runner:
        return Runner(self.answer(), self.median_ms)

    def median_ms(self, runs: int) -> float:
        self.send_signal(signal.SIGCONT)
        self.pipe.send(runs)
        return float(self.answer())

    def answer(self) -> Any:
        try:
            result = self.pipe.recv()
        except EOFError:
            raise SystemExit(self.failure) from None
        self.send_signal(signal.SIGSTOP)
        return result

    def send_signal(self, number: signal.Signals) -> None:
        assert self.process.pid is not None
        os.kill(self.process.pid, number)

    def close(self) -> None:
        self.process.kill()
        self.process.join()


@contextmanager
def started(
    infer: Infer, peers: Sequence[Peer], network: Network, threads: int
) -> Iterator[dict[str, Runner]]:
    """infer and the peers by name, each with the network loaded."""
    with ExitStack() as stack:
        processes = {
            peer.name: stack.enter_context(closing(PeerProcess(peer, network, threads)))
            for peer in peers
        }
        runners = {"infer": infer.runner(network, threads)}
        yield runners | {name: process.runner() for name, process in processes.items()}


@dataclass(frozen=True)
class Outcome:
    seconds: float
    peak_mib: float
    lines: list[str]


def measure(command: Sequence[object]) -> Outcome:
    """GNU time starts the command, since a child of ours would inherit our peak memory.

    It misses infer's decoders, which end just after the command, so this process adopts them.
    """
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
    words = ["time", "--format=%M", *map(str, command)]
    start = time.perf_counter()
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0
    ) as process:
        output, log = process.communicate()
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(words[2:])} failed:\n{log}")
    kib = int(log.split()[-1])
    with suppress(ChildProcessError):
        while True:
            kib += os.wait4(-process.pid, 0)[2].ru_maxrss
    return Outcome(seconds, kib / 1024, output.splitlines())
