"""The walk-throughs work as they are written, with an installed infer."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

import pytest
from installed import CAT, ROOT
from toys import GREEN, RED, colour_model, picture

BLOCK = re.compile(r"(?:Save this as `([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)


def follow(page, folder, prefix):
    """Runs the page's commands in one shell. `text` blocks are output, where … is any text."""
    text = (ROOT / "docs" / page).read_text()
    for port in ("8000", "8080", "9000"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            text = re.sub(rf"\b{port}\b", str(free.getsockname()[1]), text)
    blocks = BLOCK.findall(text)
    for name, _, contents in blocks:
        if name:
            (folder / name).write_text(contents)
    script = "".join(contents for _, kind, contents in blocks if kind == "sh")
    variables = {"PATH": f"{prefix}/bin:/usr/sbin:{os.environ['PATH']}", "INFER_DEVICE": "cpu"}
    variables |= {"CMAKE_PREFIX_PATH": str(prefix), "no_proxy": "*", "CUDA_VISIBLE_DEVICES": ""}
    with (folder / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script],
            cwd=folder,
            env=os.environ | variables,
            stdout=output,
            start_new_session=True,
        )
        try:
            assert shell.wait(300) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    shown = [re.escape(c).replace("…", "[^\n]*") for _, kind, c in blocks if kind == "text"]
    printed = (folder / "output").read_text()
    assert shown
    assert re.search(".*".join(shown), printed, re.S), printed


@pytest.mark.usefixtures("mobilenet")
@pytest.mark.parametrize("page", ["start-command.md", "start-service.md"])
def test_classifying(page, prefix, tmp_path):
    (tmp_path / "photos").mkdir()
    for folder in (tmp_path, tmp_path / "photos"):
        shutil.copy(CAT, folder)
    follow(page, tmp_path, prefix)


@pytest.mark.skipif(os.geteuid() != 0, reason="Debian's nginx needs root")
def test_the_filter(prefix, tmp_path):
    """A folder called nsfw comes before the catalogue's name. Its model dislikes red."""
    colour_model(tmp_path / "nsfw")
    for folder, (red, green, _) in {"ok": GREEN, "not-ok": RED}.items():
        (tmp_path / folder).mkdir()
        for i in range(30):
            (tmp_path / folder / f"{i}.jpg").write_bytes(picture((red, green, i), kind="JPEG"))
    follow("start-filter.md", tmp_path, prefix)
    assert len(list((tmp_path / "published").iterdir())) == 1
