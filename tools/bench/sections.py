"""What every section of the benchmark is given."""

from dataclasses import dataclass
from pathlib import Path

from peers import Peer
from precisions import Precision
from runners import Infer


@dataclass(frozen=True)
class Setup:
    infer: Infer
    peers: list[Peer]
    models: list[str]  # Those that were asked for, if any were.
    precisions: list[Precision]
    threads: list[int]
    rounds: int
    work: Path  # For prepared models and pictures.
    chart: Path
