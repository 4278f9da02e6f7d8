"""What one actor does: a table of pictures in, and a table of results out."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from infer import Error, Model, Moderator
from infer.bulk._files import Stores, is_uri

if TYPE_CHECKING:
    from infer._native import ModelOptions, ModeratorOptions, Result

_FORMAT_VERSION = 1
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
    ]
)


class Judge:
    def __init__(self, model: Path, loading: "ModelOptions", options: "ModeratorOptions") -> None:
        self.moderator = Moderator(Model.load(model, **loading), **options)
        self.stores = Stores()

    def __call__(self, batch: pa.Table) -> pa.Table:
        if taken := sorted(set(batch.column_names) & set(_COLUMNS.names)):
            raise Error("bad_input", f"the results would replace the columns {taken}; rename them")
        if "bytes" in batch.column_names:
            results = [self.moderator.moderate(cell.as_py() or b"") for cell in batch["bytes"]]
        elif "path" in batch.column_names:
            results = [self.read(os.fsdecode(path or "")) for path in batch["path"].to_pylist()]
        else:
            raise Error("bad_input", f"the columns {batch.column_names} lack 'bytes' and 'path'")

        kept = {name: batch[name] for name in batch.column_names if name != "bytes"}
        if "path" in kept and pa.types.is_binary(kept["path"].type):
            names = kept["path"].to_pylist()
            texts = [name and _as_text(name) for name in names]
            kept["path"] = pa.array(texts, pa.string())
        judged = pa.Table.from_pylist([_row(result) for result in results], _COLUMNS)
        return pa.table(kept | dict(zip(judged.column_names, judged.columns, strict=True)))

    def read(self, path: str) -> "Result":
        if not is_uri(path):
            return self.moderator.moderate(path)
        try:
            return self.moderator.moderate(self.stores.read(path, self.moderator.max_file_size + 1))
        except (OSError, ValueError, pa.ArrowException) as error:
            result = self.moderator.moderate(b"")  # For the policy's verdict on errors.
            result["error"] = {"code": "io_error", "message": str(error)}
            return result


def _as_text(name: bytes) -> str:
    """Parquet's text must be UTF-8, and two names must not become one."""
    return name.replace(rb"\x", rb"\x5cx").decode(errors="backslashreplace")


def _row(result: "Result") -> Mapping[str, Any]:
    error = result.get("error", {})
    return {
        **result,
        "frames_seen": result["frames"]["seen"],
        "frames_total": result["frames"]["total"],
        "worst_view": result["view"]["name"] if "view" in result else None,
        "worst_frame": result["frames"].get("worst"),
        "worst_seconds": result["frames"].get("seconds"),
        "error": error.get("code"),
        "message": error.get("message"),
        "format_version": _FORMAT_VERSION,
    }
