"""InferenceSession, and what it tells of its model."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from infer import Error, Model, Session, TensorInfo
from infer.onnxruntime._errors import EPFail, Fail, InvalidArgument, NoSuchFile, lacking, translated
from infer.onnxruntime._options import RunOptions, SessionOptions
from infer.onnxruntime._providers import CPU, ProviderOptions, Providers, chosen, device_options
from infer.onnxruntime._values import IOBinding, OrtValue, type_name


@dataclass(frozen=True, slots=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]
    """A free dimension is its name, or None if it has none."""


@dataclass(frozen=True, slots=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _declared_type(info: TensorInfo) -> np.dtype[Any]:
    return np.dtype(np.float16) if info.is_half else info.dtype


class InferenceSession:
    """A loaded model. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        **kwargs: object,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"a model cannot be loaded from a {type(path_or_bytes).__name__}")
        # Absolute, so that it is never taken for the name of a model to download.
        self._source = (
            path_or_bytes if isinstance(path_or_bytes, bytes) else Path(path_or_bytes).absolute()
        )
        self._options = sess_options or SessionOptions()
        self._options.check()
        self._background = ThreadPoolExecutor(thread_name_prefix="infer")
        self._may_fall_back = self._options.entries.get("session.disable_cpu_ep_fallback") != "1"
        self.set_providers(providers, provider_options)

    def set_providers(
        self, providers: Providers = None, provider_options: ProviderOptions = None
    ) -> None:
        """Loads the model again."""
        wanted = chosen(providers, provider_options)
        try:
            model = self._load(device_options(wanted, may_fall_back=self._may_fall_back))
        except EPFail as error:
            if not self._may_fall_back:
                raise
            logging.getLogger("infer").warning("using the CPU: %s", error)
            model = self._load({"device": "cpu"})
        if model.description.has_zip_map:
            raise lacking("the dictionaries of a ZipMap; infer.Classifier runs this model")
        self._model, self._providers = model, wanted
        self._inputs = {info.name: _declared_type(info) for info in model.inputs}
        self._outputs = {info.name: (i, info.is_half) for i, info in enumerate(model.outputs)}
        self._idle: list[Session] = []

    def _load(self, options: dict[str, Any]) -> Model:
        options["threads"] = self._options.intra_op_num_threads
        try:
            if isinstance(self._source, bytes):
                return Model.from_bytes(self._source, **options)
            if not self._source.is_file():
                raise NoSuchFile(f"{self._source}: no such file")
            return Model.load(self._source, **options)
        except Error as error:
            raise translated(error) from None

    def _described(self, info: TensorInfo) -> NodeArg:
        shape = [
            length if length is not None else self._options.dimensions.get(name, name or None)
            for length, name in zip(info.shape or (), info.dimension_names, strict=True)
        ]
        return NodeArg(info.name, type_name(_declared_type(info)), shape)

    def get_inputs(self) -> list[NodeArg]:
        return [self._described(info) for info in self._model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [self._described(info) for info in self._model.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """infer takes every initializer for a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        about = self._model.description
        return ModelMetadata(
            about.producer,
            about.graph_name,
            about.domain,
            about.text,
            about.graph_text,
            about.version if about.version is not None else np.iinfo(np.int64).max,
            self._model.metadata,
        )

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        """Has CUDA only while the model runs on a GPU."""
        return [CPU] if self._model.placement.device == "cpu" else list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: dict(self._providers[name]) for name in self.get_providers()}

    def disable_fallback(self) -> None:
        """From the next set_providers() on, a GPU that cannot be used is an error."""
        self._may_fall_back = False

    def enable_fallback(self) -> None:
        self._may_fall_back = True

    def _arrays(self, feed: Mapping[str, Any]) -> list[NDArray[Any]]:
        if missing := [name for name in self._inputs if name not in feed]:
            raise ValueError(f"the inputs {missing} are missing from the feed, {list(feed)}")
        if unknown := [name for name in feed if name not in self._inputs]:
            raise InvalidArgument(f"the model has no input '{unknown[0]}'")
        arrays = []
        for name, dtype in self._inputs.items():
            value = feed[name].numpy() if isinstance(feed[name], OrtValue) else feed[name]
            if isinstance(value, np.ndarray) and value.dtype.type is not dtype.type:
                given, wanted = type_name(value.dtype), type_name(dtype)
                if given != wanted:
                    raise InvalidArgument(f"input '{name}' is {given}; the model takes {wanted}")
            arrays.append(value)
        return arrays

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        """Gives the named outputs, or all. An input is an array, an OrtValue or nested lists."""
        try:
            wanted = [self._outputs[name] for name in output_names or self._outputs]
        except KeyError as error:
            raise InvalidArgument(f"the model has no output {error}") from None
        inputs = self._arrays(input_feed)
        if run_options and run_options.terminate:
            raise Fail("the run was terminated")
        idle = self._idle
        try:
            session = idle.pop()
        except IndexError:
            session = Session(self._model)
        try:
            outputs = session.run(inputs)
        except Error as error:
            raise translated(error) from None
        finally:
            idle.append(session)
        return [outputs[i].astype(np.float16) if is_half else outputs[i] for i, is_half in wanted]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[NDArray[Any]], Any, str], None],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(outputs, user_data, error_text)` on another thread."""

        def work() -> None:
            try:
                outputs, message = self.run(output_names, input_feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        # The executor logs what a done-callback raises, and would hide the same from work().
        self._background.submit(work).add_done_callback(lambda future: future.result())

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.run(output_names, input_dict_ort_values, run_options)))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if not iobinding.outputs:
            raise InvalidArgument("no output is bound")
        iobinding.take_results(self.run(list(iobinding.outputs), iobinding.inputs, run_options))

    def end_profiling(self) -> str:
        """The name of the profile's file, which is empty since profiling cannot be on."""
        return ""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"infer's InferenceSession does not have '{name}'")
