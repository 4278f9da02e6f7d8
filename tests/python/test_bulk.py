"""Bulk moderation, on a Ray cluster of two nodes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import infer
import numpy as np
import pyarrow.parquet
import pytest
from local_cluster import local_cluster
from serving import wait_until
from toys import BLUE, GREEN, RED, picture

PACKAGE = Path(infer.__file__).parent
PATIENCE = 300  # Seconds. Only a failing test waits this long.


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(PACKAGE.parent))
        with local_cluster([1, 1], gpus_each=1) as environment:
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

    words = "-m", "infer.bulk", model, folder, "--output", tmp_path / "out", "--block", "0.5"
    assert "holds results of another policy" in finish(start(cluster, *words), status=2)


@pytest.mark.timeout(PATIENCE)
def test_a_killed_job_goes_on_beside_an_earlier_releases_rows(cluster, model, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for number in range(900):
        (folder / f"{number}.png").write_bytes(picture(GREEN))
    (out := tmp_path / "out").mkdir()
    released = {"path": [str(folder / "0.png")], "verdict": ["block"]}
    released |= {"error": pyarrow.nulls(1, "string"), "format_version": pyarrow.array([1], "int8")}
    pyarrow.parquet.write_table(pyarrow.table(released), out / "1_000000_000000-0.parquet")
    os.mkfifo(trap := tmp_path / "trap.png")
    words = "-m", "infer.bulk", model, folder, trap, "--output", out

    job = start(cluster, *words)
    with trap.open("wb"):
        wait_until(lambda: len(list(out.glob("*.parquet"))) > 1)
        assert "another job" in finish(start(cluster, *words), status=2)
        job.kill()
        job.wait()
        trap.unlink()
    trap.write_bytes(picture(RED))
    finished = pyarrow.parquet.read_table(out)["path"].to_pylist()
    assert f"{len(finished)} files have a row already" in finish(start(cluster, *words))

    rows = pyarrow.parquet.read_table(out).to_pylist()
    assert sorted(row["path"] for row in rows) == sorted(map(str, [*folder.iterdir(), trap]))
    assert Counter((row["verdict"], row["error"], row["width"]) for row in rows) == {
        ("allow", None, 24): 899,
        ("block", None, 24): 1,
        ("block", None, None): 1,
    }


@pytest.mark.timeout(PATIENCE)
def test_a_row_is_scored_again_if_anything_behind_it_has_changed(cluster, model, tmp_path):
    from infer.bulk._output import Output

    def digest(blocked="", **options):
        (tmp_path / "list").write_text(blocked)
        return infer.Moderator(
            infer.Model.load(model), block_list=tmp_path / "list", **options
        ).digest

    (tmp_path / "labels").write_text("drawing\nhentai\nporn\nneutral\nsexy")
    changes = [digest("0" * 64), digest(labels=tmp_path / "labels"), digest(channels="bgr")]
    assert len({*changes, digest(), digest("# A comment")}) == 4

    (folder := tmp_path / "pictures").mkdir()
    for name in "same", "changed":
        (folder / name).write_bytes(picture(GREEN, kind="BMP"))
    words = "-m", "infer.bulk", model, folder, "--output", (out := tmp_path / "out")
    finish(start(cluster, *words))
    before = (folder / "changed").stat()
    (folder / "changed").write_bytes(picture(RED, kind="BMP"))
    os.utime(folder / "changed", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "1 files have a row already, and 1 are left" in finish(start(cluster, *words))
    rows = pyarrow.parquet.read_table(out).to_pylist()
    assert sorted((Path(row["path"]).name, row["verdict"]) for row in rows) == [
        ("changed", "block"),
        ("same", "allow"),
    ]
    stamps = {row["path"]: row["file_stamp"] for row in rows}
    assert Output(str(out)).survey(stamps, changes[0])[0] == set()


def test_a_stores_fault_is_retried_and_a_denied_object_gets_a_row(cluster, model, monkeypatch):
    faults = [OSError("503"), OSError("503")]

    def read(*_):
        if faults:
            raise faults.pop()
        return picture(GREEN)

    from infer.bulk._judge import Judge  # Ray reads its variables as it is imported.

    judge = Judge({"": str(model)}, {"device": "cpu"}, {})
    monkeypatch.setattr(judge.stores, "read", read)
    monkeypatch.setattr("time.sleep", lambda _: None)
    batch = pyarrow.table({"path": ["s3://bucket/a.png"]})
    assert judge(batch)["verdict"].to_pylist() == ["allow"]
    faults.append(OSError("AWS Error ACCESS_DENIED during HeadObject operation"))
    (row,) = judge(batch).to_pylist()
    assert (row["verdict"], row["error"]) == ("review", "io_error")
    faults += [OSError("503")] * 20
    with pytest.raises(OSError, match=r"a\.png: 503"):
        judge(batch)


def test_a_container_that_is_named_as_the_user_is_found(cluster):
    from infer.bulk._files import Stores

    stores = Stores()
    for name in "a.png", "b%20c.png":
        uri = f"abfs://box@account.dfs.core.windows.net/in/{name}?credential_kind=anonymous"
        assert stores.locate(uri)[1] == f"box/in/{unquote(name)}"


@pytest.mark.timeout(PATIENCE)
def test_a_cluster_of_its_own_sends_nothing_to_another_host(model, tmp_path):
    """In a namespace with loopback alone, the kernel counts each attempt to reach another."""
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode != 0:
        pytest.skip("there are no network namespaces here")
    (tmp_path / "a.png").write_bytes(picture(RED))
    script = (
        'ip link set lo up && "$@" && grep ^Ip: /proc/net/snmp && grep NoRoutes /proc/net/snmp6'
    )
    job = (
        sys.executable,
        "-m",
        "infer.bulk",
        model,
        tmp_path / "a.png",
        "--output",
        tmp_path / "out",
    )
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        environment = {"PYTHONPATH": PACKAGE.parent, "HOME": home, "RAY_TMPDIR": home}
        environment["PATH"] = os.environ["PATH"] + ":/usr/sbin:/sbin"
        command = "unshare", "-rn", "sh", "-c", script, "-", *job
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    names, values, *ipv6 = (line.split() for line in done.stdout.splitlines() if line[:2] == "Ip")
    assert values[names.index("OutNoRoutes")] == dict(ipv6)["Ip6OutNoRoutes"] == "0"
    assert pyarrow.parquet.read_table(tmp_path / "out")["verdict"].to_pylist() == ["block"]


def test_bytes_and_uris_go_in_and_other_columns_stay_with_or_without_a_gpu(
    cluster, model, tmp_path
):
    (tmp_path / "50% red #1.png").write_bytes(picture(RED))
    code = """
import infer.bulk, json, ray, sys
model, folder, green = sys.argv[1:]
rows = [{"id": 7, "bytes": bytes.fromhex(green)}, {"id": 8, "bytes": None}]
listed = infer.bulk.list_pictures([folder, folder + "/missing.png"])
for pictures, share in (ray.data.from_items(rows), 0), (listed, 0.5):
    options = {"on_error": "block"}
    results = infer.bulk.moderate(pictures, model, options=options, gpus_per_actor=share)
    for row in results.take_all():
        print("ROW", row.get("id"), row["verdict"], row["error"], "bytes" in row)"""
    output = finish(start(cluster, "-c", code, model, tmp_path.as_uri(), picture(GREEN).hex()))
    assert sorted(line for line in output.splitlines() if line.startswith("ROW")) == [
        "ROW 7 allow None False",
        "ROW 8 block bad_image False",
        "ROW None block None False",
        "ROW None block io_error False",
    ]
