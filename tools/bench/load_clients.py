"""HTTP clients that are light enough to share the cores with the server under test."""

import asyncio
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

LENGTH = re.compile(rb"content-length: *(\d+)")
HEALTH = b"GET /v2/health/ready HTTP/1.1\r\nHost: load\r\n\r\n"


@dataclass
class Case:
    """A request as it goes on the wire, and a test of its reply's status and body."""

    wire: bytes
    is_right: Callable[[int, bytes], bool]


def post(path: str, body: bytes, *headers: str) -> bytes:
    lines = [f"POST {path} HTTP/1.1", "Host: load", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join([*lines, "", ""]).encode() + body


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)  # Of the right answers.
    refused: int = 0
    wrong: int = 0
    began: float = field(default_factory=time.monotonic)
    seconds: float = 0

    def end(self) -> "Tally":
        self.seconds = time.monotonic() - self.began
        return self

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def p99_ms(self) -> float:
        return 1e3 * sorted(self.latencies)[len(self.latencies) * 99 // 100]


class Client:
    """One connection, opened again whenever the server closes it. It never repeats a request."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def ask(self, case: Case, tally: Tally) -> None:
        began = time.monotonic()
        try:
            status, head, body = await self.exchange(case.wire)
        except (OSError, asyncio.IncompleteReadError):
            status, head, body = 0, b"connection: close", b""
        if b"connection: close" in head:
            self.close()
        if status == 503 and b"retry-after" in head:
            tally.refused += 1
        elif status != 0 and case.is_right(status, body):
            tally.latencies.append(time.monotonic() - began)
        else:
            tally.wrong += 1

    async def exchange(self, wire: bytes) -> tuple[int, bytes, bytes]:
        self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self.streams
        writer.write(wire)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        return int(head[9:12]), head, await reader.readexactly(int(LENGTH.findall(head)[0]))

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()
        self.streams = None


def repeat(case: Case, seconds: float) -> Iterator[Case]:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield case


async def closed_loop(ports: list[int], cases: Iterator[Case], connections: int) -> Tally:
    """Each connection sends its next request when it has the reply to the last."""
    tally = Tally()

    async def work(client: Client) -> None:
        for case in cases:
            await client.ask(case, tally)
        client.close()

    await asyncio.gather(*(work(Client(ports[i % len(ports)])) for i in range(connections)))
    return tally.end()


async def open_loop(port: int, case: Case, rate: float, seconds: float) -> Tally:
    """Sends at `rate` whatever the server does. Only the replies within `seconds` count."""
    tally = Tally()
    free: list[Client] = []
    asking: set[asyncio.Task[None]] = set()

    async def ask() -> None:
        client = free.pop() if free else Client(port)
        await client.ask(case, tally)
        free.append(client)

    sent = 0
    while (elapsed := time.monotonic() - tally.began) < seconds:
        while sent < elapsed * rate:
            asking.add(task := asyncio.create_task(ask()))
            task.add_done_callback(asking.discard)
            sent += 1
        await asyncio.sleep(0.001)
    in_time = Tally(tally.latencies.copy(), tally.refused, began=tally.began).end()
    await asyncio.gather(*asking)
    for client in free:
        client.close()
    in_time.wrong = tally.wrong
    return in_time


async def check_health(port: int, seconds: float) -> Tally:
    """Ten times a second, each on a new connection, as a probe does."""
    tally = Tally()
    for case in repeat(Case(HEALTH, lambda status, _: status == 200), seconds):
        client = Client(port)
        await client.ask(case, tally)
        client.close()
        await asyncio.sleep(0.1)
    return tally.end()


async def loiter(port: int, count: int, seconds: float) -> None:
    """A third send nothing, a third a byte of a header each second, and a third one of a body."""
    openings = [b"", b"POST /v1/classify HTTP/1.1\r\nX: ", post("/v1/classify", bytes(10**6))[:200]]
    writers = []
    for i in range(count):
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(openings[i % 3])
        writers.append(writer)
    dripping = [writer for i, writer in enumerate(writers) if i % 3]
    for tick in range(round(10 * seconds)):
        for writer in dripping[tick % 10 :: 10]:
            with suppress(OSError):
                writer.write(b"x")
        await asyncio.sleep(0.1)
    for writer in writers:
        writer.close()
