import pytest

pytest.register_assert_rewrite("installed")
from installed import ROOT, package, run  # noqa: E402


@pytest.fixture(scope="session")
def mobilenet():
    return run(ROOT / "models/download", "mobilenetv2").strip()


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "-xf", package("TGZ", tmp_path_factory.mktemp("cpack")), "-C", folder)
    return next(folder.iterdir()).rename(folder / "moved here")
