import itertools
import os
import shutil
import signal
from contextlib import ExitStack, closing

import pytest
from toys import colour_model

pytest.register_assert_rewrite("heads", "serving")
from serving import PATIENCE, Server  # noqa: E402

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Before any test module imports ONNX Runtime.
# A shell's background job ignores SIGINT, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return colour_model(tmp_path_factory.mktemp("models") / "colours")


@pytest.fixture(scope="session")
def server(model, tmp_path_factory):
    """With the default settings, for the tests that change nothing."""
    with closing(Server(tmp_path_factory.mktemp("server") / "log", model)) as shared:
        yield shared


@pytest.fixture
def start(tmp_path):
    logs = (tmp_path / f"log{number}" for number in itertools.count())
    with ExitStack() as servers:
        yield lambda *words, **options: servers.enter_context(
            closing(Server(next(logs), *words, **options))
        )


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright  # The other tests do without it.

    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "install chromium-headless-shell"
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
