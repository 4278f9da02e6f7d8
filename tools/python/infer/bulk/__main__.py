"""Moderates folders of pictures on a Ray cluster, and writes the results as Parquet."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pyarrow
import pyarrow.dataset
import ray

from infer import Error
from infer._native import bulk_flags
from infer.bulk import list_pictures, moderate
from infer.bulk._files import is_uri, walk

if TYPE_CHECKING:
    from infer._native import ModeratorOptions


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m infer.bulk", description=__doc__)
    parser.add_argument("model", metavar="MODEL", help="an ONNX file that every node sees")
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="files, folders or URIs")
    parser.add_argument("--output", metavar="DIR", required=True, help="a new folder or URI")
    parser.add_argument("--address", help="of the cluster; by default, as ray.init() finds it")
    parser.add_argument("--actors", metavar="N", type=int, help="by default, one for each core")
    parser.add_argument("--gpus-per-actor", metavar="X", type=float, default=0, help="such as 0.25")

    flags = parser.add_argument_group("as for infer moderate")
    for flag, kind, placeholder, text in bulk_flags():
        if kind is bool:
            flags.add_argument(flag, action="store_true", help=text)
        else:
            read = (lambda items: items.split(",")) if kind is list else kind
            flags.add_argument(flag, metavar=placeholder, type=read, help=text)
    return parser.parse_args()


def run(
    model: str,
    inputs: list[str],
    output: str,
    address: str | None,
    actors: int | None,
    gpus_per_actor: float,
    **options: "Unpack[ModeratorOptions]",
) -> int:
    """Returns how many files could not be read."""
    if not is_uri(output):
        output = str(Path(output).absolute())
    if any(file.endswith(".parquet") for file in walk(output) if file != output):
        raise Error("io_error", f"{output} holds results already, which new ones would repeat")
    if (actors is not None and actors < 1) or not gpus_per_actor >= 0:
        raise Error("bad_argument", "--actors must be positive, and --gpus-per-actor not negative")

    ray.init(address)
    resources = ray.cluster_resources()
    room = resources.get("CPU", 0)
    if gpus_per_actor:
        room = min(room, resources.get("GPU", 0) / gpus_per_actor)
    if actors is None and room < 1:
        raise Error("device_unavailable", "the cluster has no room for one actor")
    results = moderate(
        list_pictures(inputs),
        model,
        options=options,
        actors=actors or int(room),
        gpus_per_actor=gpus_per_actor,
    )
    # The actors may hold every core, and writing takes little.
    results.write_parquet(output, min_rows_per_file=100_000, ray_remote_args={"num_cpus": 0})
    is_unread = pyarrow.dataset.field("error") == "io_error"
    return int(pyarrow.dataset.dataset(output).count_rows(filter=is_unread))


def main() -> int:
    try:
        unread = run(**vars(parse_arguments()))
    except (Error, OSError, pyarrow.ArrowException) as error:
        print(f"infer: error: {error}", file=sys.stderr)
        return 3 if isinstance(error, Error) and error.code == "device_unavailable" else 2
    if unread:
        print(f"infer: error: rows for what could not be read: {unread}", file=sys.stderr)
    return 1 if unread else 0


if __name__ == "__main__":
    sys.exit(main())
