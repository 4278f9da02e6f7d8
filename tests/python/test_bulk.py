"""Bulk moderation, on a Ray cluster of two nodes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import infer
import numpy as np
import pyarrow.parquet
import pytest
from local_cluster import local_cluster
from toys import BLUE, GREEN, RED, picture

PACKAGE = Path(infer.__file__).parent
PATIENCE = 300  # Seconds. Only a failing test waits this long.


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(PACKAGE.parent))
        with local_cluster([1, 1]) as environment:
            yield environment


def start(cluster, *words):
    command = [sys.executable, *map(str, words)]
    return subprocess.Popen(
        command, env=cluster, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(job, status=0):
    output, _ = job.communicate(timeout=PATIENCE)
    assert job.returncode == status, output
    return output


def reader_of(pipe):
    """Another process that has it open."""
    for link in Path("/proc").glob("[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if link.readlink() == pipe and (pid := int(link.parts[2])) != os.getpid():
                return pid
    return None


@pytest.mark.timeout(PATIENCE)
def test_a_worker_dies_and_every_picture_appears_once(cluster, model, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    colours = np.random.default_rng(0).integers(0, 256, (1200, 3)).tolist()
    for number, colour in enumerate(colours):
        (folder / f"_DSC{number:04}.png").write_bytes(picture(tuple(colour)))
    (folder / "cut.png").write_bytes(picture(RED)[:50])
    (folder / "dance.gif").write_bytes(picture(GREEN, RED, BLUE, kind="GIF"))
    (folder / "empty.jpg").touch()
    (folder / "gone.jpg").symlink_to("nowhere")
    (folder / "linked").symlink_to(model.parent)
    (folder / "loop").symlink_to(".")
    (folder / os.fsdecode(b"caf\xe9.png")).write_bytes(picture(BLUE))
    # An actor stops at this pipe, late in a block of finished pictures, and is killed there.
    os.mkfifo(trap := tmp_path / "trap.png")
    (later := tmp_path / "later").mkdir()
    for number in range(300):
        (later / f"{number}.png").write_bytes(picture((number % 256, 0, 0)))
    inputs = [folder, trap, later]

    job = start(cluster, "-m", "infer.bulk", model, *inputs, "--output", tmp_path / "out")
    with trap.open("wb"):
        while (actor := reader_of(trap)) is None:
            assert job.poll() is None
        (tmp_path / "whole.png").write_bytes(picture(GREEN))
        (tmp_path / "whole.png").replace(trap)
        os.kill(actor, signal.SIGKILL)
    assert "could not be read: 2" in finish(job, status=1)

    rows = pyarrow.parquet.read_table(tmp_path / "out").to_pylist()
    command = [PACKAGE / "bin/infer", "moderate", model, *inputs, "--json", "--device=cpu"]
    lines = subprocess.run(command, capture_output=True).stdout.splitlines()
    expected = {each["file"]: each for each in map(json.loads, lines)}
    assert len(expected) == 1507
    assert sorted(row["path"] for row in rows) == sorted(expected)
    for row in rows:
        result = expected[row["path"]]
        assert (row["verdict"], row["rule"]) == (result["verdict"], result["rule"])
        assert row["error"] == result.get("error", {}).get("code")
        assert row["worst_frame"] == result["frames"].get("worst")
        assert row["frames_seen"] == result["frames"]["seen"]
        assert [(p["label"], p["score"]) for p in row["predictions"] or []] == [
            (p["label"], float(np.float32(p["score"]))) for p in result.get("predictions", [])
        ]
    assert {row["error"] for row in rows} == {None, "bad_image", "io_error"}

    again = start(cluster, "-m", "infer.bulk", model, folder, "--output", tmp_path / "out")
    assert "holds results already" in finish(again, status=2)


def test_bytes_and_uris_go_in_and_other_columns_stay(cluster, model, tmp_path):
    (tmp_path / "50% red #1.png").write_bytes(picture(RED))
    code = """
import infer.bulk, json, ray, sys
model, folder, green = sys.argv[1:]
rows = [{"id": 7, "bytes": bytes.fromhex(green)}, {"id": 8, "bytes": None}]
listed = infer.bulk.list_pictures([folder, folder + "/missing.png"])
for pictures in ray.data.from_items(rows), listed:
    results = infer.bulk.moderate(pictures, model, options={"on_error": "block"})
    for row in results.take_all():
        print("ROW", row.get("id"), row["verdict"], row["error"], "bytes" in row)"""
    output = finish(start(cluster, "-c", code, model, tmp_path.as_uri(), picture(GREEN).hex()))
    assert sorted(line for line in output.splitlines() if line.startswith("ROW")) == [
        "ROW 7 allow None False",
        "ROW 8 block bad_image False",
        "ROW None block None False",
        "ROW None block io_error False",
    ]
