// ThreadPool, Model and Session.
#include <fmt/core.h>
#include <nanobind/stl/optional.h>

#include "arrays.h"
#include "frontend/terminal.h"
#include "infer/hub.h"
#include "options.h"

namespace infer::python {
namespace {

using namespace nb::literals;

struct SessionOf {
  explicit SessionOf(const Model& loaded) : model(loaded), session(Session(loaded)) {}

  Model model;
  Exclusive<Session> session;
};

nb::list described(const std::vector<TensorInfo>& infos) {
  nb::list list;
  for (const TensorInfo& info : infos) {
    nb::list shape;
    for (const std::int64_t dim : info.shape) shape.append(dim < 0 ? nb::none() : nb::cast(dim));
    nb::list names;
    for (std::size_t i = 0; i < info.shape.size(); ++i)
      names.append(text(i < info.dimension_names.size() ? info.dimension_names[i] : ""));
    list.append(call("infer._types", "TensorInfo", text(info.name), to_dtype(info.type),
                     info.has_shape ? nb::object(nb::tuple(shape)) : nb::none(), nb::tuple(names),
                     info.is_half));
  }
  return list;
}

/// `given` is a dict by name, a list or tuple in order, or the only array.
std::vector<Tensor> tensors_of(nb::handle given, const std::vector<TensorInfo>& infos,
                               Tensor (*convert)(nb::handle, const TensorInfo&)) {
  std::vector<Tensor> tensors;
  tensors.reserve(infos.size());
  const auto add = [&](nb::handle array) {
    // The session refuses any past the last.
    tensors.push_back(
        convert(array, tensors.size() < infos.size() ? infos[tensors.size()] : TensorInfo{}));
  };
  if (nb::isinstance<nb::dict>(given)) {
    const auto left = nb::cast<nb::dict>(given.attr("copy")());
    for (const TensorInfo& info : infos) {
      if (!left.contains(text(info.name))) {
        throw Error(ErrorCode::bad_input, fmt::format("no array is given for '{}'", info.name));
      }
      add(left.attr("pop")(text(info.name)));
    }
    if (!left.empty()) {
      throw Error(ErrorCode::bad_input,
                  fmt::format("the model has no {}", nb::repr(left.keys()).c_str()));
    }
  } else if (nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given)) {
    for (const nb::handle array : given) add(array);
  } else {
    add(given);
  }
  return tensors;
}

nb::list run(SessionOf& self, nb::handle given, std::optional<double> timeout, nb::handle cancel) {
  const std::vector<Tensor> inputs = tensors_of(given, self.model.inputs(), input_tensor);
  nb::list arrays;
  for (Tensor& output :
       self.session.use([&](Session& session) { return session.run(inputs); }, cancel, timeout)) {
    arrays.append(to_array(std::move(output)));
  }
  return arrays;
}

void run_into(SessionOf& self, nb::handle given_inputs, nb::handle given_outputs,
              std::optional<double> timeout, nb::handle cancel) {
  const std::vector<Tensor> inputs = tensors_of(given_inputs, self.model.inputs(), input_tensor);
  std::vector<Tensor> outputs = tensors_of(given_outputs, self.model.outputs(), output_tensor);
  self.session.use([&](Session& session) { session.run(inputs, outputs); }, cancel, timeout);
}

hub::Listener listener() {
  const auto notice = [](std::string_view message) { hold_message(LogLevel::notice, message); };
  const auto heed_signals = [] {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  return {notice, cli::print_download, heed_signals};
}

Model load(const std::filesystem::path& path, const nb::kwargs& keywords) {
  const Options options = model_options(keywords);
  return without_gil([&] { return hub::load(path.string(), options, listener()); });
}

nb::object stored_model(const std::filesystem::path& argument) {
  const auto stored =
      without_gil([&] { return hub::store_if_named(argument.string(), listener(), {}); });
  return stored ? nb::object(nb::make_tuple(stored->folder, stored->path)) : nb::none();
}

Model from_bytes(nb::handle contents, const nb::kwargs& keywords) {
  const View view(contents);
  const Options options = model_options(keywords);
  return without_gil([&] { return Model::from_bytes(view.bytes(), options); });
}

nb::object description(const Model& model) {
  const ModelDescription& about = model.description();
  return call("infer._types", "Description", text(about.producer), text(about.domain),
              about.version, text(about.text), text(about.graph_name), text(about.graph_text),
              about.has_zip_map);
}

nb::dict metadata(const Model& model) {
  nb::dict entries;
  for (const auto& [key, value] : model.metadata()) entries[text(key)] = text(value);
  return entries;
}

}  // namespace

void bind_models(nb::module_& module) {
  module.def("stored_model", stored_model,
             "For a name: the folder of its files, and the model there.");

  nb::class_<ThreadPool>(module, "ThreadPool", "Threads that several models share.")
      .def(nb::init<int>(), "threads"_a = 0)
      .def_prop_ro("threads", &ThreadPool::threads);

  nb::class_<Model>(module, "Model", "A loaded network. Share one between threads.")
      .def_static("load", load, "path"_a, "options"_a,
                  "Takes an ONNX file, a folder or a name, and opens its device.")
      .def_static("from_bytes", from_bytes, "contents"_a, "options"_a,
                  "The same for a file's contents.")
      .def_prop_ro("inputs", [](const Model& model) { return described(model.inputs()); })
      .def_prop_ro("outputs", [](const Model& model) { return described(model.outputs()); })
      .def_prop_ro("metadata", metadata)
      .def_prop_ro("description", description)
      .def_prop_ro("digest",
                   [](const Model& model) { return without_gil([&] { return model.digest(); }); })
      .def_prop_ro("threads", &Model::threads)
      .def_prop_ro(
          "placement",
          [](const Model& model) {
            return to_python(without_gil([&] { return model.placement(); }));
          },
          "Where the model runs now.");

  nb::class_<SessionOf>(module, "Session", "The working memory for running a model on arrays.")
      .def(nb::init<const Model&>(), "model"_a)
      .def("run", run, "inputs"_a, nb::kw_only(), "timeout"_a = nb::none(), "cancel"_a = nb::none(),
           "Returns a list with an array for each output.")
      .def("run_into", run_into, "inputs"_a, "outputs"_a, nb::kw_only(), "timeout"_a = nb::none(),
           "cancel"_a = nb::none(), "The same into the caller's arrays.")
      .def_prop_ro(
          "placement",
          [](SessionOf& self) {
            return to_python(
                self.session.use([](Session& session) { return session.placement(); }));
          },
          "Where the last run took place.");
}

}  // namespace infer::python
