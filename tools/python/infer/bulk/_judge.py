"""What one actor does: a table of pictures in, and a table of results out."""

import errno
import os
import queue
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from infer import Error, Model, Moderator
from infer.bulk._files import Stores, as_text, is_about_the_file, is_uri, patiently
from infer.bulk._models import Parcel

if TYPE_CHECKING:
    from infer._native import ModelOptions, ModeratorOptions, Result

_FORMAT_VERSION = 1
_PASSING = [
    os.strerror(number)
    for number in (
        errno.EAGAIN,
        errno.EHOSTDOWN,
        errno.EIO,
        errno.ENOTCONN,
        errno.ESTALE,
        errno.ETIMEDOUT,
    )
]
"""What a mounted store says of itself."""
_PREDICTION = pa.struct([("index", pa.int32()), ("label", pa.string()), ("score", pa.float32())])
_COLUMNS = pa.schema(
    [
        ("verdict", pa.string()),
        ("score", pa.float32()),
        ("rule", pa.string()),
        ("predictions", pa.list_(_PREDICTION)),
        ("frames_seen", pa.int32()),
        ("frames_total", pa.int32()),
        ("worst_view", pa.string()),
        ("worst_frame", pa.int32()),
        ("worst_seconds", pa.float32()),
        ("device", pa.string()),
        ("fallback_reason", pa.string()),
        ("error", pa.string()),
        ("message", pa.string()),
        ("format_version", pa.int8()),
        ("sha256", pa.string()),
        ("format", pa.string()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("model_digest", pa.string()),
        ("policy_digest", pa.string()),
    ]
)

_ESSENTIAL = _COLUMNS.names[: _COLUMNS.names.index("format_version") + 1]
"""The others yield to a column of the input, as crawls have their own `width` or `sha256`."""


class Judge:
    def __init__(
        self,
        models: Mapping[str, str | Parcel],
        loading: "ModelOptions",
        options: "ModeratorOptions",
        threads: int = 1,
    ) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            loaded = {
                name: Model.load(model, **loading)
                if isinstance(model, str)
                else model.load(loading, Path(scratch))
                for name, model in models.items()
            }
            moderators = [Moderator(loaded, **options) for _ in range(threads)]
        self.moderator = moderators[0]
        self.digest = self.moderator.digest
        self.idle: queue.SimpleQueue[Moderator] = queue.SimpleQueue()
        for moderator in moderators:
            self.idle.put(moderator)
        self.pool = ThreadPoolExecutor(threads)
        scores = [
            (f"score_{rule['name']}", pa.float32()) for rule in self.moderator.policy["rules"]
        ]
        self.columns = pa.schema([*_COLUMNS, *scores, ("setup_digest", pa.string())])
        self.stores = Stores()

    def __call__(self, batch: pa.Table) -> pa.Table:
        if taken := sorted(set(batch.column_names) & set(_ESSENTIAL)):
            raise Error("bad_input", f"the results would replace the columns {taken}; rename them")
        if "bytes" in batch.column_names:
            results = self.pool.map(lambda cell: self.moderate(cell.as_py() or b""), batch["bytes"])
        elif "path" in batch.column_names:
            results = self.pool.map(
                self.read, [os.fsdecode(p or "") for p in batch["path"].to_pylist()]
            )
        else:
            raise Error("bad_input", f"the columns {batch.column_names} lack 'bytes' and 'path'")

        kept = {name: batch[name] for name in batch.column_names if name != "bytes"}
        if "path" in kept and pa.types.is_binary(kept["path"].type):
            names = kept["path"].to_pylist()
            texts = [name and as_text(name) for name in names]
            kept["path"] = pa.array(texts, pa.string())
        rows = [{**_row(result), "setup_digest": self.digest} for result in results]
        judged = pa.Table.from_pylist(rows, self.columns)
        return pa.table(
            kept | {name: judged[name] for name in judged.column_names if name not in kept}
        )

    def moderate(self, picture: str | bytes) -> "Result":
        moderator = self.idle.get()
        try:
            return moderator.moderate(picture)
        finally:
            self.idle.put(moderator)

    def read(self, path: str) -> "Result":
        """A fault of the store, and not of the file, ends the job if it lasts. It gets no row."""
        try:
            return patiently(lambda: self.attempt(path))
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and not is_about_the_file(error):
                raise OSError(f"{path}: {error}") from None
            result = self.moderate("")  # For the policy's verdict on errors.
            result["error"] = {"code": "io_error", "message": str(error)}
            return result

    def attempt(self, path: str) -> "Result":
        if is_uri(path):
            result = self.moderate(self.stores.read(path, self.moderator.max_file_size + 1))
        else:
            result = self.moderate(path)
        error = result.get("error", {})
        if error.get("code") == "io_error" and any(map(error["message"].endswith, _PASSING)):
            raise OSError(error["message"])
        return result


def _row(result: "Result") -> Mapping[str, Any]:
    error = result.get("error", {})
    return {
        **result,
        **{f"score_{rule}": score for rule, score in result.get("rule_scores", {}).items()},
        "frames_seen": result["frames"]["seen"],
        "frames_total": result["frames"]["total"],
        "worst_view": result["view"]["name"] if "view" in result else None,
        "worst_frame": result["frames"].get("worst"),
        "worst_seconds": result["frames"].get("seconds"),
        "error": error.get("code"),
        "message": error.get("message"),
        "format_version": _FORMAT_VERSION,
    }
