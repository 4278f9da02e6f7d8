#pragma once

#include "cuda/program.h"

namespace infer::cuda {

/// A session's pinned staging memory. It holds the device's turn only while it queues a run, and
/// its inputs cross the bus on a stream of their own, so they overlap another session's run.
class CudaExecutor final : public Executor {
 public:
  explicit CudaExecutor(const CudaProgram& program);
  ~CudaExecutor() override;

  void run(const Operands& buffers, std::span<double> step_seconds) override;

 private:
  /// Something that comes back from the GPU, and its place in the staging memory.
  struct Result {
    std::span<std::byte> on_device;
    std::size_t offset;
  };

  [[nodiscard]] std::byte* staged(std::size_t offset) const {
    return static_cast<std::byte*>(staging_.get()) + offset;
  }
  void upload(const Operands& buffers, const Inbox& inbox) const;
  void enqueue(const Inbox& inbox, std::span<double> step_seconds) const;

  const Device& device_;
  const CudaProgram& program_;
  std::vector<Result> results_;  // The outputs, and then the alarm if there is one.
  Owned<void*, cudaFreeHost> staging_;
  Event done_;
};

}  // namespace infer::cuda
