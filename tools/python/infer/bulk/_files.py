"""Finding and reading the files of a collection, on a disk or in an object store."""

import os
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote, urlsplit

import pyarrow.fs

_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
_Result = TypeVar("_Result")


def is_uri(path: str) -> bool:
    return "://" in path


def as_text(name: bytes) -> str:
    """Parquet's text must be UTF-8, and two names must not become one."""
    return name.replace(rb"\x", rb"\x5cx").decode(errors="backslashreplace")


def walk(root: str) -> Iterator[str]:
    """What is missing, cannot be listed or is a link out of `root` is given too, to get a row."""
    if is_uri(root):
        files, path = pyarrow.fs.FileSystem.from_uri(root)
        if patiently(lambda: files.get_file_info(path)).type != pyarrow.fs.FileType.Directory:
            yield root
            return
        address, mark, query = root.partition("?")
        everything = pyarrow.fs.FileSelector(path, recursive=True)
        for entry in patiently(lambda: files.get_file_info(everything)):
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
        self.connections: dict[tuple[str, ...], tuple[pyarrow.fs.FileSystem, str]] = {}

    def locate(self, uri: str) -> tuple[pyarrow.fs.FileSystem, str]:
        """Arrow knows whether a path starts with the host, the user's name, or neither."""
        scheme, host, path, query, _ = urlsplit(uri)
        below = unquote(path).strip("/")
        if (store := (scheme, host, query)) not in self.connections:
            files, whole = pyarrow.fs.FileSystem.from_uri(uri)
            if not below or not whole.endswith(below):
                return files, whole
            self.connections[store] = files, whole.removesuffix(below)
        files, root = self.connections[store]
        return files, root + below

    def read(self, uri: str, most_bytes: int) -> bytes:
        try:
            files, path = self.locate(uri)
            with files.open_input_file(path) as file:
                return bytes(file.read(min(file.size(), most_bytes)))
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self.connections.clear()  # A new one finds new credentials.
            raise


def patiently(attempt: Callable[[], _Result]) -> _Result:
    """Repeats it after any OSError but that of a missing file, for about a minute."""
    for pause in _PAUSES:
        try:
            return attempt()
        except FileNotFoundError:
            raise
        except OSError:
            time.sleep(pause * random.uniform(0.5, 1.5))
    return attempt()
