import itertools
from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("serving")
from serving import Server  # noqa: E402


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
