"""Finding and reading the files of a collection, on a disk or in an object store."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pyarrow.fs


def is_uri(path: str) -> bool:
    return "://" in path


def walk(root: str) -> Iterator[str]:
    """What is missing, cannot be listed or is a link out of `root` is given too, to get a row."""
    if is_uri(root):
        files, path = pyarrow.fs.FileSystem.from_uri(root)
        if files.get_file_info(path).type != pyarrow.fs.FileType.Directory:
            yield root
            return
        address, mark, query = root.partition("?")
        for entry in files.get_file_info(pyarrow.fs.FileSelector(path, recursive=True)):
            if entry.is_file:
                below = quote(entry.path.removeprefix(path).lstrip("/"))
                yield f"{address.rstrip('/')}/{below}{mark}{query}"
    elif os.path.isdir(root):
        unlisted: list[OSError] = []
        for folder, folders, names in os.walk(os.path.abspath(root), onerror=unlisted.append):
            for path in sorted(os.path.join(folder, name) for name in names):
                # Opening a pipe or a device may never return.
                if os.path.isfile(path) or not os.path.exists(path):
                    yield path
            for path in (os.path.join(folder, name) for name in folders):
                if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
                    yield path
        yield from (error.filename for error in unlisted)
    else:
        yield os.path.abspath(root)


class Stores:
    """Reads URIs. A connection is slow to set up, so each bucket keeps one."""

    def __init__(self) -> None:
        self.connections: dict[tuple[str, ...], pyarrow.fs.FileSystem] = {}

    def read(self, uri: str, most_bytes: int) -> bytes:
        scheme, host, path, query, _ = urlsplit(uri)
        if (store := (scheme, host, query)) not in self.connections:
            self.connections[store] = pyarrow.fs.FileSystem.from_uri(uri)[0]
        bucket = "" if scheme in ("file", "hdfs") else host.rpartition("@")[2]
        with self.connections[store].open_input_file(bucket + unquote(path)) as file:
            return bytes(file.read(min(file.size(), most_bytes)))
