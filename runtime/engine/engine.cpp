#include "engine/engine.h"

#include <fmt/core.h>

#include "engine/device.h"
#include "engine/loading.h"

namespace infer {
namespace {

constexpr int max_threads = 1024;

Options resolved(Options options) {
  if (options.threads < 0 || options.threads > max_threads) {
    fail(ErrorCode::bad_argument, "threads must be from 0 to {}, not {}", max_threads,
         options.threads);
  }
  if (options.threads == 0) options.threads = available_cores();
  check_device(options.device);
  return options;
}

Network load_runnable(const std::filesystem::path& path) {
  return about(path.string(), [&] {
    Network network = load_network(path);
    refuse_if_any(find_unsupported(network));
    return network;
  });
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

std::string list_types(std::span<const TensorType> types) {
  std::string text;
  for (const TensorType& type : types) text += (text.empty() ? "" : ", ") + type.text();
  return text;
}

}  // namespace

Engine::Engine(std::filesystem::path path, Options options)
    : path_(std::move(path)),
      options_(resolved(std::move(options))),
      network_(load_runnable(path_)),
      compiler_(network_.graph, open_backend(options_)) {
  log(LogLevel::debug, fmt::format("{}: opset {}, {} nodes after folding, {} threads on {}",
                                   path_.string(), network_.opset, network_.graph.nodes.size(),
                                   options_.threads, compiler_.device()));
}

std::shared_ptr<const CompiledPlan> Engine::plan_for(std::span<const TensorType> inputs) const {
  if (inputs.size() != network_.inputs.size()) {
    fail(ErrorCode::bad_input, "the model takes {} input(s), not {}", network_.inputs.size(),
         inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) check_input(network_.inputs[i], inputs[i]);
  try {
    return compiler_.compile(inputs, [&](const Plan& plan) {
      log(LogLevel::debug, fmt::format("planned for {}: {} steps in an arena of {} bytes",
                                       list_types(inputs), plan.steps.size(), plan.arena_bytes));
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_model) throw;
    fail(ErrorCode::bad_input, "the model cannot take {}: {}", list_types(inputs), error.what());
  }
}

}  // namespace infer
