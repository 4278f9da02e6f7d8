"""Finding and reading the files of a collection, on a disk or in an object store."""

import os
import random
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote, urlsplit

import pyarrow.fs

_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
_DENIAL = re.compile(
    r"access.?denied|permission.?denied|forbidden|(status|code)\W+403|invalid.?object.?state"
    r"|blob.?archived|AuthorizationPermissionMismatch|not a regular file|is a directory",
    re.IGNORECASE,
)
"""What Arrow passes on from S3, Google's store and Azure of one denied or archived object."""
_Result = TypeVar("_Result")


def is_uri(path: str) -> bool:
    return "://" in path


def as_text(name: bytes) -> str:
    """Parquet's text must be UTF-8, and two names must not become one."""
    return name.replace(rb"\x", rb"\x5cx").decode(errors="backslashreplace")


def is_about_the_file(error: OSError) -> bool:
    """Whether one file is missing or denied. Any other error is the store's, and may pass."""
    return isinstance(error, FileNotFoundError | PermissionError) or bool(
        _DENIAL.search(str(error))
    )


def walk(root: str) -> Iterator[tuple[str, str]]:
    """Each file with a stamp, which changes when the file does.

    What is missing, cannot be listed or is a link out of `root` is given too, to get a row.
    """
    if is_uri(root):
        yield from ((uri, f"{info.size}:{info.mtime_ns}") for uri, info in _walk_store(root))
    else:
        yield from ((path, _stamp(path)) for path in _walk_disk(root))


def _stamp(path: str) -> str:
    """A copy may keep the time of its original, but never the time of its last change."""
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _walk_store(root: str) -> Iterator[tuple[str, pyarrow.fs.FileInfo]]:
    files, path = pyarrow.fs.FileSystem.from_uri(root)
    try:
        info = patiently(lambda: files.get_file_info(path))
    except OSError as error:
        if not is_about_the_file(error):
            raise
        info = pyarrow.fs.FileInfo(path)
    if info.type != pyarrow.fs.FileType.Directory:
        yield root, info
        return
    address, mark, query = root.partition("?")
    everything = pyarrow.fs.FileSelector(path, recursive=True)
    for entry in patiently(lambda: files.get_file_info(everything)):
        if entry.is_file:
            below = quote(entry.path.removeprefix(path).lstrip("/"))
            yield f"{address.rstrip('/')}/{below}{mark}{query}", entry


def _walk_disk(root: str) -> Iterator[str]:
    if os.path.isdir(root):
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
        if (known := self.connections.get((scheme, host, query))) is None:
            files, whole = pyarrow.fs.FileSystem.from_uri(uri)
            if not below or not whole.endswith(below):
                return files, whole
            known = self.connections[scheme, host, query] = files, whole.removesuffix(below)
        files, root = known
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
    """Repeats it after any OSError of the store's, for about a minute."""
    for pause in _PAUSES:
        try:
            return attempt()
        except OSError as error:
            if is_about_the_file(error):
                raise
            time.sleep(pause * random.uniform(0.5, 1.5))
    return attempt()
