"""Moderates folders of pictures on a Ray cluster, and writes the results as Parquet."""

import argparse
import sys
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Literal, Unpack

import pyarrow
import ray

from infer import Error, Moderator
from infer._native import bulk_flags, name_model
from infer.bulk import _dataset, _room, _stamps, moderate
from infer.bulk._cluster import connect
from infer.bulk._files import as_text
from infer.bulk._models import load
from infer.bulk._output import Output

if TYPE_CHECKING:
    from infer._native import ModelOptions, ModeratorOptions


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m infer.bulk", description=__doc__)
    parser.add_argument("first", metavar="MODEL", help="a name, or a path that every node sees")
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="files, folders or URIs")
    parser.add_argument(
        "--output",
        metavar="DIR",
        required=True,
        help="a folder or URI, which may hold an earlier run",
    )
    parser.add_argument(
        "--model", metavar="[NAME=]MODEL", action="append", default=[], help="one more"
    )
    parser.add_argument("--address", help="of the cluster; by default, as ray.init() finds it")
    parser.add_argument("--actors", metavar="N", type=int, help="by default, one for each core")
    parser.add_argument("--gpus-per-actor", metavar="X", type=float, default=0, help="such as 0.25")

    flags = parser.add_argument_group("as for infer moderate")
    for flag, kind, placeholder, separator, text in bulk_flags():
        add = partial(flags.add_argument, flag, help=text)
        if kind is bool:
            add(action="store_true")
        elif separator:
            add(metavar=placeholder, action="extend", type=partial(str.split, sep=separator))
        elif kind is list:
            add(metavar=placeholder, action="append")
        else:
            add(metavar=placeholder, type=kind)
    return parser.parse_args()


def run(
    first: str,
    model: list[str],
    inputs: list[str],
    output: str,
    address: str | None,
    actors: int | None,
    gpus_per_actor: float,
    precision: Literal["auto", "fp32", "tf32", "fp16", "fast"] | None,
    cuda_path: list[str] | None,
    **options: "Unpack[ModeratorOptions]",
) -> int:
    """Returns how many files could not be read."""
    if (actors is not None and actors < 1) or not gpus_per_actor >= 0:
        raise Error("bad_argument", "--actors must be positive, and --gpus-per-actor not negative")
    models = dict(map(name_model, [first, *model]))
    if len(models) <= len(model):
        raise Error("bad_argument", "two models have one name; give one as NAME=MODEL")
    loading: ModelOptions = {"precision": precision, "cuda_path": cuda_path}
    loaded = load(models, loading | {"device": "cpu", "threads": 1})
    moderator = Moderator(loaded, **options)
    setup_digest, policy_digest = moderator.digest, moderator.moderate(b"")["policy_digest"]
    results = Output(output)
    results.check_origin(
        {"policy_digest": {policy_digest}, "model_digest": {m.digest for m in loaded.values()}}
    )
    del loaded, moderator

    is_own_cluster = connect(address)
    if _room(gpus_per_actor) < 1:
        if is_own_cluster:
            raise Error("device_unavailable", "this machine has no room for one actor")
        print("infer: waiting for the cluster to have room for an actor", file=sys.stderr)
    # Stamps are taken before the files are read, so a change in between shows at the next run.
    listed = _stamps(inputs)
    stamps = {as_text(path): stamp for path, stamp in listed.items()}
    finished, outdated = results.survey(stamps, setup_digest)
    left = len(stamps) - len(finished)
    if finished or outdated:
        print(
            f"infer: {len(finished)} files have a row already, and {left} are left", file=sys.stderr
        )
    if left > 0:
        judged = moderate(
            _dataset(path for path in listed if as_text(path) not in finished),
            models,
            options=options,
            model_options=loading,
            actors=actors,
            gpus_per_actor=gpus_per_actor,
        )
        batches: Iterable[pyarrow.Table] = judged.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        )
        results.write_all(
            batch.append_column("file_stamp", [[stamps[p] for p in batch["path"].to_pylist()]])
            for batch in batches
        )
    results.remove(outdated)
    return results.count_unread()


def main() -> int:
    try:
        unread = run(**vars(parse_arguments()))
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        print(f"infer: error: {cause}; the same command goes on from here", file=sys.stderr)
        return 4
    except (Error, OSError, pyarrow.ArrowException) as error:
        print(f"infer: error: {error}", file=sys.stderr)
        return 3 if isinstance(error, Error) and error.code == "device_unavailable" else 2
    if unread:
        print(f"infer: error: rows for what could not be read: {unread}", file=sys.stderr)
    return 1 if unread else 0


if __name__ == "__main__":
    sys.exit(main())
