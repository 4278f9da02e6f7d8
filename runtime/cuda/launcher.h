// Our own kernels, loaded on a GPU.
#pragma once

#include <map>
#include <string_view>

#include "cuda/kernels/kernel.h"
#include "cuda/status.h"

namespace infer::cuda {

/// Everything here needs the device's turn.
class Launcher {
 public:
  explicit Launcher(const Driver& driver);

  /// What the loaded code was compiled for, such as 80. The GPU itself may be newer.
  [[nodiscard]] int architecture() const { return architecture_; }

  template <typename Body>
  void launch(const Body& body, CUstream stream) {
    launch(KernelName<Body>::value, shape_of(body), &body, stream);
  }

 private:
  void launch(const char* name, LaunchShape shape, const void* body, CUstream stream);
  CUfunction function(const char* name);

  Owned<CUmodule, &DriverApi::cuModuleUnload> module_;
  std::map<std::string_view, CUfunction> functions_;
  int architecture_ = 0;
  bool overlaps_ = false;  // See kernels/overlap.h.
};

}  // namespace infer::cuda
