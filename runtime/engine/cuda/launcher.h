// Our own kernels, loaded on a GPU.
#pragma once

#include <map>
#include <string_view>

#include "engine/cuda/kernels/kernel.h"
#include "engine/cuda/status.h"

namespace infer::cuda {

/// The caller must hold Device::turn().
class Launcher {
 public:
  Launcher();

  template <typename Body>
  void launch(const Body& body, CUstream stream) {
    launch(KernelName<Body>::value, shape_of(body), &body, stream);
  }

 private:
  void launch(const char* name, LaunchShape shape, const void* body, CUstream stream);
  CUfunction function(const char* name);

  Owned<CUmodule, &DriverApi::cuModuleUnload> module_;
  std::map<std::string_view, CUfunction> functions_;
};

}  // namespace infer::cuda
