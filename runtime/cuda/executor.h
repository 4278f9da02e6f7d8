#pragma once

#include "cuda/program.h"

namespace infer::cuda {

/// A session's pinned staging memory. It holds the device's turn only while it queues a run, so
/// one session's copies on the host overlap another's work on the GPU.
class CudaExecutor final : public Executor {
 public:
  explicit CudaExecutor(const CudaProgram& program);
  ~CudaExecutor() override;

  void run(const Operands& buffers, std::span<double> step_seconds) override;

 private:
  /// An input or output on the GPU, and its place in the staging memory.
  struct Port {
    std::span<std::byte> on_device;
    std::size_t offset;
    bool holds_bytes;  ///< On the host.
  };

  [[nodiscard]] std::byte* staged(const Port& port) const {
    return static_cast<std::byte*>(staging_.get()) + port.offset;
  }
  void upload(const Port& port, const std::byte* input) const;

  const Device& device_;
  const CudaProgram::Holdings& program_;
  bool in_halves_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Owned<void*, cudaFreeHost> staging_;
  Event done_;
};

}  // namespace infer::cuda
