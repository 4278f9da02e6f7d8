"""Moderates a large collection of pictures on Ray Data. It needs the extra `infer[ray]`."""

import itertools
import os
import warnings
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import ray

from infer import Error, Moderator
from infer.bulk._cluster import connect
from infer.bulk._files import as_text, walk
from infer.bulk._judge import Judge
from infer.bulk._models import for_actors, load

if TYPE_CHECKING:
    from infer._native import ModelOptions, ModeratorOptions

__all__ = ["connect", "list_pictures", "moderate"]

_Path = str | os.PathLike[str]

_PATHS_A_BLOCK = 256
"""A block is the unit of work, and so what a dead worker loses: a few seconds."""
_RETRIES = 5
"""Ray's own default is to retry for ever, even a picture that kills each worker in turn."""


def list_pictures(inputs: Iterable[_Path], *, without: Container[str] = ()) -> ray.data.Dataset:
    """The `path` of every file in these files, folders and URIs such as s3://bucket/prefix.

    `without` holds paths as results spell them. Ray's own readers skip names such as _DSC0001.JPG,
    and fail the job on one unreadable file.
    """
    return _dataset(path for path in _stamps(inputs) if as_text(path) not in without)


def _stamps(inputs: Iterable[_Path]) -> dict[bytes, str]:
    stamps = {os.fsencode(path): stamp for each in inputs for path, stamp in walk(os.fspath(each))}
    if not stamps:
        raise Error("io_error", "the inputs hold no files")
    return stamps


def _dataset(paths: Iterator[bytes]) -> ray.data.Dataset:
    blocks: list[pa.Table] = []
    while (block := list(itertools.islice(paths, _PATHS_A_BLOCK))) or not blocks:
        blocks.append(pa.table({"path": pa.array(block, pa.binary())}))
    connect()
    return ray.data.from_arrow(blocks)


def moderate(
    pictures: ray.data.Dataset,
    model: _Path | Mapping[str, _Path],
    *,
    options: "ModeratorOptions | None" = None,
    model_options: "ModelOptions | None" = None,
    actors: int | None = None,
    gpus_per_actor: float = 0,
) -> ray.data.Dataset:
    """A row for each row of `pictures`, with a result's columns in place of `bytes`.

    Without that column, each actor reads `path` itself. An actor has its own models, and every
    node must see those that are given as paths. It has one core, or with a GPU its share of its
    node's cores. By default there are as many actors as the cluster has room for, also as it grows.
    """
    options = (options or {}).copy()
    options["decoders"] = options.get("decoders") or "confined"
    for key in ("labels", "policy", "block_list", "allow_list"):
        if isinstance(file := options.get(key), str | os.PathLike) and file:
            options[key] = Path(file).absolute()
    named: Mapping[str, _Path] = model if isinstance(model, Mapping) else {"": model}
    models = {
        name: str(Path(each).absolute() if Path(each).exists() else each)
        for name, each in named.items()
    }
    loading: ModelOptions = {"threads": 1, "device": "auto" if gpus_per_actor else "cpu"}
    loading.update(model_options or {})
    # A wrong model or policy fails here, once, and not in every actor.
    Moderator(load(models, loading | {"device": "cpu"}), **options)
    connect()
    if actors:
        pool = ray.data.ActorPoolStrategy(size=actors)
    else:
        pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=max(_room(gpus_per_actor), 1))
    cores = _cores_for_an_actor(gpus_per_actor)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        return pictures.map_batches(
            Judge,
            fn_constructor_args=(
                {name: for_actors(each) for name, each in models.items()},
                loading,
                options,
                cores,
            ),
            batch_format="pyarrow",
            batch_size=_PATHS_A_BLOCK if gpus_per_actor else None,  # With a GPU, Ray demands one.
            compute=pool,
            num_cpus=cores,
            num_gpus=gpus_per_actor,
            max_task_retries=_RETRIES,
        )


def _cores_for_an_actor(gpus_per_actor: float) -> int:
    """Decoding sets the pace of a GPU, so the actors of a node share out all of its cores."""
    known = ray.nodes() if gpus_per_actor else []  # type: ignore[no-untyped-call]
    nodes = [node["Resources"] for node in known if node["Alive"]]
    shares = [
        node.get("CPU", 0) * gpus_per_actor / node["GPU"] for node in nodes if node.get("GPU")
    ]
    return max(int(min(shares, default=1)), 1)


def _room(gpus_per_actor: float) -> int:
    """For how many actors, as the cluster is now."""
    resources = ray.cluster_resources()
    cores = resources.get("CPU", 0)
    return int(min(cores, resources.get("GPU", 0) / gpus_per_actor) if gpus_per_actor else cores)
