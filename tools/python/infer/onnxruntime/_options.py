"""Options of sessions and runs. Those that only tune ONNX Runtime's own workings are just kept."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NoReturn

from infer.onnxruntime._errors import lacking


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    """The threads in one run. 0 means one for each core that the process may use."""
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    entries: dict[str, str] = field(default_factory=dict, init=False)
    dimensions: dict[str, int] = field(default_factory=dict, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self.entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self.entries, key)

    def add_free_dimension_override_by_name(self, name: str, length: int) -> None:
        self.dimensions[name] = length

    def add_free_dimension_override_by_denotation(self, *_arguments: object) -> NoReturn:
        raise lacking("the denotations of dimensions; override them by name")

    def register_custom_ops_library(self, *_arguments: object) -> NoReturn:
        raise lacking("custom operators")

    def add_initializer(self, *_arguments: object) -> NoReturn:
        raise lacking("weights from outside the model")

    add_external_initializers = add_initializer

    def check(self) -> None:
        """Raises NotImplemented for an option whose effect a program would miss."""
        if self.enable_profiling:
            raise lacking("enable_profiling; `infer bench MODEL --profile` times each step")
        if self.optimized_model_filepath:
            raise lacking("optimized_model_filepath")


@dataclass(slots=True, eq=False)
class RunOptions:
    terminate: bool = False
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    only_execute_path_to_fetches: bool = False
    entries: dict[str, str] = field(default_factory=dict, init=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self.entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self.entries, key)


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"there is no configuration entry '{key}'")
    return entries[key]
