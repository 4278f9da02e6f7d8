"""Execution providers, as infer's devices."""

import functools
import site
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from infer import Model

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]] | None
ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]] | None

# An ONNX file whose one node is y = Relu(x).
_SMALLEST_MODEL = bytes.fromhex(
    "08083a330a0c0a0178120179220452656c751201675a0f0a0178120a0a080801"
    "12040a020801620f0a0179120a0a08080112040a02080142040a001011"
)


@functools.cache
def _has_gpu() -> bool:
    model = Model.from_bytes(_SMALLEST_MODEL, threads=1, cuda_path=site.getsitepackages())
    return model.placement.device != "cpu"


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    """Has CUDA only if a GPU works. The first call opens that GPU to find out."""
    return [CUDA, CPU] if _has_gpu() else [CPU]


def get_device() -> str:
    return "GPU" if _has_gpu() else "CPU"


def chosen(providers: Providers, options: ProviderOptions) -> dict[str, dict[str, str]]:
    """The settings of each provider that infer has, in the caller's order, and the CPU's."""
    if not providers:
        return {CUDA: {}, CPU: {}}
    if isinstance(providers, str):
        raise ValueError("'providers' must be a list of names, or of names with their options")
    if options and len(options) != len(providers):
        raise ValueError("'providers' and 'provider_options' must have the same length")
    known: dict[str, dict[str, str]] = {}
    for place, provider in enumerate(providers):
        if isinstance(provider, str):
            provider = (provider, options[place] if options else {})
        name, settings = provider
        if name in (CPU, CUDA):
            known.setdefault(name, {key: str(value) for key, value in settings.items()})
        else:
            warnings.warn(f"infer does not have the provider '{name}'", stacklevel=4)
    known.setdefault(CPU, {})
    return known


def device_options(providers: dict[str, dict[str, str]], *, may_fall_back: bool) -> dict[str, Any]:
    """The keywords for Model.load."""
    if next(iter(providers)) == CPU:
        return {"device": "cpu"}
    settings = providers[CUDA]
    index = int(settings.get("device_id", 0))
    return {
        "device": "auto" if may_fall_back and index == 0 else f"cuda:{index}",
        "cuda_path": site.getsitepackages(),
        "gpu_memory_limit": int(settings["gpu_mem_limit"]) if "gpu_mem_limit" in settings else None,
        "precision": "tf32" if settings.get("use_tf32") in ("1", "True") else None,
    }
