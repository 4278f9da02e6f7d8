"""Decoders are confined wherever verdicts are given, give their memory back, and end in time."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import infer
import pytest
from serving import INFER, wait_until
from shortage import decoders_of
from toys import GREEN, animation, picture

# As process 1 of a container, it inherits orphans and waits for none of them.
COUNT_ORPHANS = """
import ctypes, glob, subprocess, sys, time
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
with subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE) as command:
    command.stdout.readline()
    command.send_signal(int(sys.argv[1]))
print([open(each).read() for each in glob.glob("/proc/self/task/*/children")])"""
MODERATE = "import infer, sys; infer.Moderator(infer.Model.load(sys.argv[1])).moderate(sys.argv[2])"


def orphans(ending, *words):
    variables = os.environ | {"PYTHONPATH": str(Path(infer.__file__).parents[1])}
    command = sys.executable, "-c", COUNT_ORPHANS, str(int(ending)), *words
    return subprocess.check_output(command, env=variables, text=True).strip("[]' \n")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.png").write_bytes(picture(GREEN))
    return tmp_path


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_a_command_leaves_no_decoder(model, folder, device):
    assert orphans(0, INFER, "moderate", model, folder, "--device", device) == ""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_command_that_is_stopped_leaves_no_decoder(model, folder, ending):
    (folder / "b.gif").write_bytes(animation(2000))
    assert orphans(ending, INFER, "moderate", model, folder, "--size=1000", "--resize=1000") == ""


def test_python_leaves_no_decoder(model, folder):
    assert orphans(0, sys.executable, "-c", MODERATE, model, folder / "a.png") == ""


def test_a_stopped_decoder_ends_with_the_server(start, model):
    server = start(model)
    (decoder,) = decoders_of(server.process)
    os.kill(decoder, signal.SIGSTOP)
    server.close()
    assert not Path(f"/proc/{decoder}").exists()


@pytest.mark.parametrize(("options", "count"), [({}, 1), ({"decoders": "in_process"}, 0)])
def test_a_moderator_confines_its_decoders_unless_told_not_to(model, folder, options, count):
    code = MODERATE.replace("[1]))", f"[1]), **{options})") + "; print(flush=True); input()"
    variables = os.environ | {"PYTHONPATH": str(Path(infer.__file__).parents[1])}
    command = sys.executable, "-c", code, model, folder / "a.png"
    with subprocess.Popen(command, env=variables, stdin=-1, stdout=-1) as program:
        program.stdout.readline()
        assert len(decoders_of(program)) == count
        program.communicate(b"\n")


def test_an_idle_decoder_gives_back_what_a_video_took(start, model, tmp_path):
    source = "-f", "lavfi", "-i", "color=lime:3840x2160:25:0.8", "-preset", "ultrafast"
    subprocess.run(
        ["ffmpeg", "-v", "error", *source, "-refs", "16", tmp_path / "a.mp4"], check=True
    )
    server = start(model)
    assert server.moderate((tmp_path / "a.mp4").read_bytes()).result["verdict"] == "allow"

    def mebibytes(decoder):
        status = Path(f"/proc/{decoder}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) >> 10

    wait_until(lambda: max(map(mebibytes, decoders_of(server.process))) < 64)
