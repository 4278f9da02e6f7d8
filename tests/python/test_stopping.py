"""Stopping a run that would never end."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import infer
import numpy as np
import pytest
from toys import counting_model

FOREVER = np.int64([[1 << 60]])


@pytest.fixture
def session(tmp_path):
    path = counting_model(tmp_path / "count.onnx")
    made = infer.Session(infer.Model.load(path, device="cpu", max_loop_iterations=1 << 60))
    yield made
    assert made.run(np.int64([[3]]), timeout=60, cancel=threading.Event())[0] == 3


def test_a_timeout(session):
    with pytest.raises(infer.Error) as raised:
        session.run(FOREVER, timeout=0.01)
    assert raised.value.code == "timed_out"
    with pytest.raises(infer.Error, match="0 or more"):
        session.run_into(FOREVER, np.int64([0]), timeout=-1)


def test_an_event_from_another_thread(session):
    event = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(session.run, FOREVER, cancel=event)
        threading.Timer(0.02, event.set).start()
        assert running.exception().code == "cancelled"


@pytest.mark.posix
def test_a_signal_raises_from_within_the_run(session):
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            session.run(FOREVER)
    finally:
        signal.signal(signal.SIGVTALRM, before)
