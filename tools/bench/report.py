"""How the benchmarks word their results."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Ratio:
    """Of figures that were taken in pairs, so that a slow spell of the host hit both alike."""

    above: Sequence[float]
    below: Sequence[float]

    def each(self) -> list[float]:
        return [a / b for a, b in zip(self.above, self.below, strict=True)]

    def median(self) -> float:
        return statistics.median(self.each())

    def __str__(self) -> str:
        low, high = np.quantile(self.each(), [0.25, 0.75])
        return f"{self.median():.2f}x ({low:.2f} to {high:.2f})"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)
