"""Joining a Ray cluster, or starting one that talks to no other host."""

import os
from unittest import mock

import ray
from ray._private import node, ray_constants, services

from infer import Error


def connect(address: str | None = None) -> bool:
    """Joins a cluster, or starts a private one. Call it before any other use of Ray.

    Returns whether it has started a cluster. A cluster that is up already keeps its own settings.
    """
    if ray.is_initialized():
        return False
    address = address or os.environ.get("RAY_ADDRESS")
    if address and address.startswith("ray://"):
        raise Error(
            "bad_argument",
            "Ray Data does not work through a ray:// address; start the job on the cluster, "
            "with: ray job submit --address http://HEAD:8265 -- python -m infer.bulk ...",
        )
    if address != "local" and (address or services.find_bootstrap_address(None)):
        ray.init(address)
        return False
    # Ray has no setting against the probes of the clouds' metadata services. They come from its API
    # server, even with reports and the dashboard off, so that is not started; and from its search
    # for TPUs. The second variable means loopback only, on any system.
    variables = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        mock.patch.dict(os.environ, variables),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(node.Node, "start_api_server"),
    ):
        ray.init("local", include_dashboard=False, resources={"TPU": 0})
    return True
