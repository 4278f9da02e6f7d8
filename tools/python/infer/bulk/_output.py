"""The folder of results. Only the driver writes there, and a file appears whole or not at all."""

import contextlib
import fcntl
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet

from infer import Error
from infer.bulk._files import is_uri, patiently

_MOST_ROWS = 100_000
_PAUSES = (1, 300)
"""The seconds between two files are a tenth of the time so far, within these. A kill loses them."""


Outdated = dict[str, set[int]]
"""The numbers of some rows, by their file."""


def _still_holds(row: Mapping[str, object], stamp: str, setup_digest: str) -> bool:
    if "policy_digest" not in row:
        # The first release's rows may be another model's, so what they flag is not thrown away.
        return row["verdict"] != "allow" and row["error"] != "io_error"
    is_current = (row.get("file_stamp"), row.get("setup_digest")) == (stamp, setup_digest)
    return is_current and row["error"] != "io_error"


class Output:
    def __init__(self, place: str) -> None:
        self.files, self.folder = pyarrow.fs.FileSystem.from_uri(
            place if is_uri(place) else Path(place).absolute()
        )
        self.is_local = isinstance(self.files, pyarrow.fs.LocalFileSystem)
        patiently(partial(self.files.create_dir, self.folder))
        if self.is_local:
            self.lock = os.open(self.folder, os.O_RDONLY)
            try:
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Error("io_error", f"another job is writing to {place}") from None

    def tables(self, columns: list[str]) -> Iterator[tuple[str, pa.Table]]:
        """Each file so far, with those of the columns that it has."""
        selector = pyarrow.fs.FileSelector(self.folder, allow_not_found=True, recursive=True)
        for entry in patiently(partial(self.files.get_file_info, selector)):
            if entry.is_file and entry.extension == "parquet" and entry.base_name[0] not in "._":
                yield entry.path, patiently(partial(self.read, entry.path, columns))

    def read(self, path: str, columns: list[str] | None = None) -> pa.Table:
        try:
            with pyarrow.parquet.ParquetFile(path, filesystem=self.files) as file:
                if not {"path", "format_version"} <= set(file.schema_arrow.names):
                    raise Error("io_error", f"{path} holds no results of infer's")
                names = file.schema_arrow.names
                return file.read([name for name in columns or names if name in names])
        except pa.ArrowInvalid as error:
            raise Error(
                "io_error",
                f"{path} is damaged, so remove it to have its pictures scored again: {error}",
            ) from None

    def check_origin(self, digests: Mapping[str, set[str]]) -> None:
        """Any `digests` of the rows so far, by column, must be among these."""
        for _, table in self.tables(["format_version", *digests]):
            if set(table["format_version"].unique().to_pylist()) - {1}:
                raise Error("io_error", f"{self.folder} holds results of a later version")
            for column in digests.keys() & table.column_names:
                if set(table[column].unique().to_pylist()) - digests[column]:
                    raise Error(
                        "io_error",
                        f"{self.folder} holds results of another {column.removesuffix('_digest')}",
                    )

    def survey(self, stamps: Mapping[str, str], setup_digest: str) -> tuple[set[str], Outdated]:
        """Of the paths in `stamps`: those whose row still holds, and the rows that do not."""
        finished: set[str] = set()
        outdated: Outdated = {}
        columns = ["path", "verdict", "error", "policy_digest", "setup_digest", "file_stamp"]
        for file, table in self.tables(columns):
            for number, row in enumerate(table.to_pylist()):
                if (stamp := stamps.get(row["path"])) is None:
                    continue
                if row["path"] not in finished and _still_holds(row, stamp, setup_digest):
                    finished.add(row["path"])
                else:
                    outdated.setdefault(file, set()).add(number)
        return finished, outdated

    def remove(self, outdated: Outdated) -> None:
        """For rows whose successors have been written. After a kill, the next run does this."""
        for file, numbers in outdated.items():
            table = patiently(partial(self.read, file))
            if kept := [number for number in range(len(table)) if number not in numbers]:
                patiently(partial(self.put, table.take(kept), file))
            else:
                patiently(partial(self.files.delete_file, file))

    def count_unread(self) -> int:
        return sum(t["error"].to_pylist().count("io_error") for _, t in self.tables(["error"]))

    def write_all(self, batches: Iterable[pa.Table]) -> None:
        """What has arrived is written even if the rest fails."""
        held: list[pa.Table] = []
        start = written = time.monotonic()
        try:
            for batch in batches:
                held.append(batch)
                now = time.monotonic()
                pause = min(max((now - start) / 10, _PAUSES[0]), _PAUSES[1])
                if now - written >= pause or sum(map(len, held)) >= _MOST_ROWS:
                    self.write(held)
                    written = now
        finally:
            self.write(held)

    def write(self, held: list[pa.Table]) -> None:
        """Empties the list first, so that an interruption repeats no row."""
        if not held:
            return
        table = pa.concat_tables(held)
        held.clear()
        # Readers take the columns of the first name, so these sort before an earlier release's.
        name = f"0-0-{time.time_ns()}-{uuid.uuid4().hex[:8]}.parquet"
        patiently(partial(self.put, table, f"{self.folder}/{name}"))

    def put(self, table: pa.Table, path: str) -> None:
        contents = pa.BufferOutputStream()
        pyarrow.parquet.write_table(table, contents)
        draft = f"{self.folder}/.draft"
        try:
            with self.files.open_output_stream(draft) as file:
                file.write(contents.getvalue())
            if self.is_local:
                with open(draft, "rb") as written:
                    os.fsync(written.fileno())
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(path, draft)
            self.files.move(draft, path)
        except BaseException:
            with contextlib.suppress(OSError):
                self.files.delete_file(draft)
            raise
