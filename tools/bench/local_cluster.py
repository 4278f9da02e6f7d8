"""A Ray cluster whose nodes are all on this host, and which talks to no other."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock


@contextmanager
def local_cluster(cores_of_nodes: list[int], gpus_each: int = 0) -> Iterator[dict[str, str]]:
    """Gives the environment in which ray.init() joins it. Ray must not be imported yet."""
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        # Without this file, Ray asks the clouds' metadata services where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this means loopback only.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # Or it reports that reporting is off.
        }
        with mock.patch.dict(os.environ, variables):
            from ray.cluster_utils import Cluster

            cluster = Cluster()
            try:
                for cores in cores_of_nodes:
                    cluster.add_node(
                        num_cpus=cores,
                        num_gpus=gpus_each,
                        object_store_memory=200 << 20,
                        include_dashboard=False,
                    )
                yield os.environ | {"RAY_ADDRESS": cluster.address}
            finally:
                cluster.shutdown()  # type: ignore[no-untyped-call]
