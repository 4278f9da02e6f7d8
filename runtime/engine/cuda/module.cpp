// The back end, and the module's one export.
#include "engine/gpu/module.h"

#include "engine/cuda/program.h"

namespace infer::cuda {
namespace {

std::string identity_of(const Device& device) {
  const Gpu& gpu = device.gpu();
  return fmt::format("{}, sm_{}, {} SMs, {}", gpu.name, gpu.architecture, gpu.multiprocessors,
                     device.driver().description());
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Options& options, const gpu::Cache& cache, std::optional<int> ordinal,
              gpu::Blocks blocks)
      : options_(options),
        device_(std::make_unique<Device>(ordinal, options.gpu_timeout)),
        blocks_(blocks),
        heap_(device_.get(), options.gpu_memory_limit),
        selector_(device_.get(), device_->queue().cudnn, identity_of(*device_), weights_, cache) {}

  CudaBackend(const Options& options, const gpu::Cache& cache, const gpu::Profile& profile)
      : options_(options),
        heap_(nullptr, std::min(options.gpu_memory_limit, profile.memory_bytes)),
        selector_(nullptr, describe_device(profile.json), profile.name, weights_, cache) {}

  [[nodiscard]] std::string device() const override {
    return device_ ? fmt::format("cuda:{}", device_->gpu().ordinal) : "cuda";
  }

  [[nodiscard]] std::string stack() const override { return selector_.stack(); }

  [[nodiscard]] Fusions fusions() const override { return cuda::fusions(); }

  [[nodiscard]] std::string obstacle(const Task& task) const override {
    return cuda::obstacle(task);
  }

  std::unique_ptr<Program> compile(Schedule schedule) override {
    const Device::Scope scope(device_.get());
    return std::make_unique<CudaProgram>(
        std::move(schedule),
        Resources{device_.get(), blocks_, options_, heap_, weights_, selector_});
  }

 private:
  Options options_;
  std::unique_ptr<Device> device_;
  gpu::Blocks blocks_ = gpu::Blocks::shared;
  Heap heap_;
  Weights weights_{device_.get(), heap_};
  Selector selector_;
};

template <typename... Which>
std::unique_ptr<Backend> open(const Options& options, const gpu::Cache& cache, Which... which) {
  return std::make_unique<CudaBackend>(options, cache, which...);
}

}  // namespace
}  // namespace infer::cuda

extern "C" INFER_API const infer::gpu::Module infer_cuda_module{INFER_VERSION, infer::cuda::open,
                                                                infer::cuda::open};
