#include "engine/session/engine.h"

#include <fmt/core.h>

#include <functional>

#include "base/file.h"
#include "engine/passes/passes.h"
#include "engine/session/loading.h"
#include "engine/session/tail.h"

namespace infer {
namespace {

Network load_runnable(const ModelSource& source, const Options& options) {
  return about(source.name(), [&] {
    Network network = load_network(source, options);
    const Graph trial = try_out(network);
    refuse_if_any(refused_nodes(trial));
    // A file need not declare the types within its graph.
    for (std::size_t i = 0; i < network.outputs.size(); ++i) {
      const auto& type = trial.values[trial.outputs[i]].type;
      if (type && !network.outputs[i].has_shape) network.outputs[i].type = type->element;
    }
    return network;
  });
}

/// A model from memory can be read again only if its weights lie in files, and the rest is small.
CpuPlanner::Reload reloader(const ModelSource& source, const Network& network,
                            const Options& options) {
  constexpr std::size_t most_kept = 1 << 20;
  std::optional<std::string> bytes;
  if (source.bytes) {
    if (source.bytes->size() > most_kept) return [] { return std::nullopt; };
    bytes = as_text(*source.bytes);
  }
  std::error_code no_path;
  return [bytes, path = std::filesystem::absolute(source.path, no_path), &network,
          &options]() -> std::optional<Graph> {
    if (!network.provenance.can_be_read_again()) return std::nullopt;
    Graph graph =
        load_network(bytes ? ModelSource(*bytes, path) : ModelSource(path), options).graph;
    return network.provenance.has_changed() ? std::nullopt : std::optional(std::move(graph));
  };
}

void check_input(const TensorInfo& declared, const TensorType& given) {
  const auto fits = [](int64_t wanted, int64_t dim) { return wanted == -1 || wanted == dim; };
  if (given.element != declared.type ||
      (declared.has_shape && !std::ranges::equal(declared.shape, given.shape, fits))) {
    fail(ErrorCode::bad_input, "input '{}' must be {}{}, not {}", declared.name,
         to_string(declared.type), declared.has_shape ? shape_text(declared.shape) : "",
         given.text());
  }
}

/// Calls `body`, which plans for `signature`, and blames the inputs for shapes that do not work
/// out.
template <typename Body>
auto planning_for(const Engine& engine, Signature signature, const Body& body) {
  const Network& network = engine.network();
  // With any other precision, pictures and tensors share their plans.
  signature.is_of_pictures = engine.options().precision == Precision::automatic &&
                             (signature.is_of_pictures || engine.options().pictures_only);
  const std::vector<TensorType>& inputs = signature.types;
  if (inputs.size() != network.inputs.size()) {
    fail(ErrorCode::bad_input, "the model takes {} input(s), not {}", network.inputs.size(),
         inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    check_input(network.inputs[i],
                signature.levels ? signature.levels->made_from(inputs[i]) : inputs[i]);
  }
  if (signature.pinned.size() < network.deciding_inputs.size()) {
    fail(ErrorCode::bad_input,
         "the elements of input '{}' decide a shape, so the model cannot be planned from shapes "
         "alone",
         network.inputs[network.deciding_inputs[0]].name);
  }
  try {
    return body(signature);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_model) throw;
    fail(ErrorCode::bad_input, "the model cannot take {}: {}", types_text(inputs), error.what());
  }
}

}  // namespace

Engine::Engine(const ModelSource& source, Options options)
    : name_(source.name()),
      path_(source.path),
      options_(resolved(std::move(options))),
      network_(load_runnable(source, options_)),
      cpu_(network_, options_, reloader(source, network_, options_)),
      dispatcher_(cpu_) {
  if (!dispatcher_.may_use_gpu()) cpu_.claim_weights();
  log(LogLevel::debug,
      fmt::format("{}: opset {}, {} nodes after folding, {} threads on {}", name_, network_.opset,
                  network_.graph.nodes.size(), options_.threads, dispatcher_.placement().device));
}

Route Engine::route_tensors(std::span<const Tensor> inputs, const std::optional<Levels>& levels,
                            bool is_of_pictures) const {
  Signature given = Signature::of(inputs, network_.deciding_inputs);
  given.levels = levels;
  given.is_of_pictures = is_of_pictures;
  return planning_for(*this, given,
                      [&](const Signature& signature) { return dispatcher_.route(signature); });
}

Route Engine::route(std::span<const TensorType> inputs) const {
  return planning_for(*this, {{inputs.begin(), inputs.end()}},
                      [&](const Signature& signature) { return dispatcher_.route(signature); });
}

std::vector<TensorType> Engine::output_types(const Signature& inputs) const {
  return planning_for(*this, inputs, [&](const Signature& signature) {
    return dispatcher_.output_types(signature);
  });
}

Graph Engine::typed_graph(std::span<const TensorType> inputs) const {
  return planning_for(*this, {{inputs.begin(), inputs.end()}}, [&](Signature signature) {
    Graph graph = network_.graph;
    bind_inputs(graph, inputs);
    refuse_if_any(refused_nodes(graph));
    const auto is_typed = [&](ValueId value) { return graph.values[value].type.has_value(); };
    if (std::ranges::all_of(graph.outputs, is_typed)) return graph;
    signature.is_of_pictures = options_.precision == Precision::automatic;
    const std::vector<TensorType> example = example_output_types(*cpu_.plan(signature), cpu_);
    for (std::size_t i = 0; i < example.size(); ++i)
      graph.values[graph.outputs[i]].type = example[i];
    return graph;
  });
}

void Engine::keep_on_gpu(std::span<const Signature> batches) const {
  std::vector<Signature> fitting;
  try {
    for (const Signature& batch : batches) {
      fitting.push_back(planning_for(*this, batch, std::identity{}));
    }
  } catch (const Error& error) {
    log(LogLevel::debug, fmt::format("not kept on the GPU: {}", error.what()));
  }
  dispatcher_.keep_on_gpu(fitting);
}

Plan Engine::plan_for_profile(std::span<const TensorType> inputs,
                              const std::filesystem::path& gpu_profile) const {
  return planning_for(*this, {{inputs.begin(), inputs.end()}}, [&](const Signature& signature) {
    const auto backend = open_gpu_profile(options_, gpu_profile);
    return describe(*GpuPlanner::plan_unchecked(cpu_, backend, signature));
  });
}

}  // namespace infer
