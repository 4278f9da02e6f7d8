import pytest

pytest.register_assert_rewrite("installed")
from installed import ROOT, run  # noqa: E402


@pytest.fixture(scope="session")
def mobilenet():
    return run(ROOT / "models/download", "mobilenetv2").strip()
