#include "cuda/launcher.h"

// The fatbin that nvcc has made of kernels/kernels.cu.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "infer_fatbin: .incbin \"" INFER_FATBIN
    "\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char infer_fatbin;

namespace infer::cuda {
namespace {

constexpr std::string_view loading = "load our kernels";

}  // namespace

Launcher::Launcher(const Driver& driver)
    : module_(create<decltype(module_)>(loading, cu().cuModuleLoadData, &infer_fatbin)) {
  check(cu().cuFuncGetAttribute(&architecture_, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                                function(KernelName<Outlet<float>>::value)),
        loading);
  constexpr int first_to_capture_overlaps = 12030;
  overlaps_ = architecture_ >= 90 && driver.cuda_version() >= first_to_capture_overlaps;
}

CUfunction Launcher::function(const char* name) {
  if (const auto known = functions_.find(name); known != functions_.end()) return known->second;
  CUfunction found = nullptr;
  check(cu().cuModuleGetFunction(&found, module_.get(), name), loading);
  if (overlaps_) {
    // Two kernels share a multiprocessor only if they agree on how much of its cache is shared
    // memory.
    int percent = 40;
    check(
        cu().cuFuncSetAttribute(found, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent),
        loading);
  }
  return functions_[name] = found;
}

void Launcher::launch(const char* name, LaunchShape shape, const void* body, CUstream stream) {
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig configuration{.gridDimX = shape.blocks,
                                     .gridDimY = 1,
                                     .gridDimZ = 1,
                                     .blockDimX = shape.block_threads,
                                     .blockDimY = 1,
                                     .blockDimZ = 1,
                                     .sharedMemBytes = shape.shared_bytes,
                                     .hStream = stream,
                                     .attrs = &overlap,
                                     .numAttrs = overlaps_ ? 1U : 0U};
  void* argument = const_cast<void*>(body);
  check(cu().cuLaunchKernelEx(&configuration, function(name), &argument, nullptr),
        "launch a kernel");
}

}  // namespace infer::cuda
