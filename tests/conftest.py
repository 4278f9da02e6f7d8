import os

import pytest
from toys import colour_model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Before any test module imports ONNX Runtime.


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return colour_model(tmp_path_factory.mktemp("models") / "colours")
