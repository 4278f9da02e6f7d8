#include "engine/cuda/launcher.h"

#include "infer/export.h"

// The fatbin that nvcc has made of kernels/kernels.cu.
asm(".section " INFER_CONSTANTS_SECTION
    "\n"
    ".balign 16\n"
    "infer_fatbin: .incbin \"" INFER_FATBIN
    "\"\n"
    ".text");
extern "C" INFER_HIDDEN const char infer_fatbin;

namespace infer::cuda {
namespace {

constexpr std::string_view loading = "load our kernels";

}  // namespace

Launcher::Launcher()
    : module_(create<decltype(module_)>(loading, cu().cuModuleLoadData, &infer_fatbin)) {}

CUfunction Launcher::function(const char* name) {
  CUfunction& found = functions_[name];
  if (found == nullptr) check(cu().cuModuleGetFunction(&found, module_.get(), name), loading);
  return found;
}

void Launcher::launch(const char* name, LaunchShape shape, const void* body, CUstream stream) {
  void* argument = const_cast<void*>(body);
  check(cu().cuLaunchKernel(function(name), shape.blocks, 1, 1, shape.block_threads, 1, 1,
                            /*sharedMemBytes=*/0, stream, &argument, nullptr),
        "launch a kernel");
}

}  // namespace infer::cuda
