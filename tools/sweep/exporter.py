"""The command line of both exporters, each of which runs in its own environment: FOLDER NAME..."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
from catalogue import ENTRIES, Shape


def export_named(export: Callable[[Any, Shape], onnx.ModelProto]) -> None:
    """`export` takes an entry's source and shape."""
    folder, *names = sys.argv[1:]
    for name in names:
        entry = ENTRIES[name]
        print(f"Exporting {entry.title}", file=sys.stderr)
        onnx.save(export(entry.source, entry.shape), Path(folder, f"{name}.onnx"))
