"""Moderates a large collection of pictures on Ray Data. It needs the extra `infer[ray]`."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import ray

from infer import Error, Model, Moderator
from infer.bulk._files import walk
from infer.bulk._judge import Judge

if TYPE_CHECKING:
    from infer._native import ModelOptions, ModeratorOptions

__all__ = ["list_pictures", "moderate"]

_PATHS_A_BLOCK = 256
"""A block is the unit of work, and so what a dead worker loses: a few seconds."""
_RETRIES = 5
"""Ray's own default is to retry for ever, even a picture that kills each worker in turn."""


def list_pictures(inputs: Iterable[str | os.PathLike[str]]) -> ray.data.Dataset:
    """The `path` of every file in these files, folders and URIs such as s3://bucket/prefix.

    Ray's own readers skip names such as _DSC0001.JPG, and fail the job on one unreadable file.
    """
    paths = iter(dict.fromkeys(os.fsencode(p) for each in inputs for p in walk(os.fspath(each))))
    blocks = []
    while block := list(itertools.islice(paths, _PATHS_A_BLOCK)):
        blocks.append(pa.table({"path": pa.array(block, pa.binary())}))
    if not blocks:
        raise Error("io_error", "the inputs hold no files")
    return ray.data.from_arrow(blocks)


def moderate(
    pictures: ray.data.Dataset,
    model: str | os.PathLike[str],
    *,
    options: "ModeratorOptions | None" = None,
    model_options: "ModelOptions | None" = None,
    actors: int | None = None,
    gpus_per_actor: float = 0,
) -> ray.data.Dataset:
    """A row for each row of `pictures`, with a result's columns in place of `bytes`.

    Without that column, each actor reads `path` itself. An actor has one core and its own model,
    whose files every node must see at the same paths. By default Ray scales their number.
    """
    options = (options or {}).copy()
    options["decoders"] = options.get("decoders") or "confined"
    if labels := options.get("labels"):
        options["labels"] = Path(labels).absolute()
    if policy := options.get("policy"):
        options["policy"] = Path(policy).absolute()
    model = Path(model).absolute()
    loading: ModelOptions = {"threads": 1, "device": "auto" if gpus_per_actor else "cpu"}
    loading.update(model_options or {})
    # A wrong model or policy fails here, once, and not in every actor.
    Moderator(Model.load(model, **(loading | {"device": "cpu"})), **options)
    return pictures.map_batches(
        Judge,
        fn_constructor_args=(model, loading, options),
        batch_format="pyarrow",
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=1,
        num_gpus=gpus_per_actor,
        max_task_retries=_RETRIES,
    )
