#include "infer/model.h"

#include "base/worker_pool.h"
#include "engine/session/engine.h"
#include "engine/session/loading.h"
#include "engine/session/tail.h"
#include "infer/inspect.h"

namespace infer {
namespace {

std::vector<TensorType> input_types(const Model& model, std::span<const Shape> shapes) {
  std::vector<TensorType> types;
  for (const Shape& shape : shapes) {
    element_count(shape);  // Throws for a shape that no tensor can have.
    const bool expected = types.size() < model.inputs().size();
    types.push_back({expected ? model.inputs()[types.size()].type : DataType::float32, shape});
  }
  return types;
}

Inspection inspect_source(const ModelSource& source, const ModelLimits& limits) {
  return about(source.name(), [&] {
    const Network network = load_network(source, {.limits = limits});
    return Inspection{network.inputs, network.outputs, network.opset, network.producer,
                      refused_nodes(try_out(network))};
  });
}

}  // namespace

std::string_view version() noexcept { return INFER_VERSION; }

ThreadPool::ThreadPool(int threads)
    : workers_(guarded([&] { return std::make_shared<WorkerPool>(resolved_threads(threads)); })) {}

int ThreadPool::threads() const noexcept { return workers_->size(); }

Model::Model(std::shared_ptr<const Engine> engine) : engine_(std::move(engine)) {}

Model Model::load(const std::filesystem::path& path, const Options& options) {
  return guarded([&] { return Model(std::make_shared<const Engine>(path, options)); });
}

Model Model::from_bytes(Bytes bytes, const Options& options, const std::filesystem::path& place) {
  return guarded(
      [&] { return Model(std::make_shared<const Engine>(ModelSource(bytes, place), options)); });
}

std::string Model::digest() const {
  return guarded([&] { return engine_->network().provenance.digest(); });
}

std::vector<std::filesystem::path> Model::files() const {
  return guarded([&] { return engine_->network().provenance.files(); });
}

bool Model::has_changed() const {
  return guarded([&] { return engine_->network().provenance.has_changed(); });
}

const std::vector<TensorInfo>& Model::inputs() const noexcept { return engine_->network().inputs; }

const std::vector<TensorInfo>& Model::outputs() const noexcept {
  return engine_->network().outputs;
}

const std::map<std::string, std::string>& Model::metadata() const noexcept {
  return engine_->network().metadata;
}

const ModelDescription& Model::description() const noexcept {
  return engine_->network().description;
}

Placement Model::placement() const { return engine_->dispatcher().placement(); }

void Model::keep_on_gpu(std::span<const Shape> input_shapes) const {
  guarded([&] { engine_->keep_on_gpu({{Signature{input_types(*this, input_shapes)}}}); });
}

int Model::threads() const noexcept { return engine_->threads(); }

Plan plan(const Model& model, std::span<const Shape> input_shapes) {
  return guarded(
      [&] { return describe(*Engine::of(model)->route(input_types(model, input_shapes)).plan); });
}

Plan plan(const Model& model, std::span<const Shape> input_shapes,
          const std::filesystem::path& gpu_profile) {
  return guarded([&] {
    return Engine::of(model)->plan_for_profile(input_types(model, input_shapes), gpu_profile);
  });
}

Inspection inspect(const std::filesystem::path& path, const ModelLimits& limits) {
  return guarded([&] { return inspect_source(path, limits); });
}

Inspection inspect(Bytes bytes, const ModelLimits& limits, const std::filesystem::path& place) {
  return guarded([&] { return inspect_source(ModelSource(bytes, place), limits); });
}

}  // namespace infer
