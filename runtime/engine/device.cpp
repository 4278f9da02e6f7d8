#include "engine/device.h"

#include "cpu/cpu_backend.h"
#include "cpu/instruction_sets.h"

namespace infer {

void check_device(const std::string& device) {
  if (device == "auto" || device == "cpu") return;
  const bool numbered = device.starts_with("cuda:") && device.size() > 5 &&
                        device.find_first_not_of("0123456789", 5) == std::string::npos;
  if (device != "cuda" && !numbered) {
    fail(ErrorCode::bad_argument, "the device must be auto, cpu, cuda or cuda:N, not '{}'", device);
  }
  fail(ErrorCode::device_unavailable, "{} is unavailable: this build has no CUDA back end", device);
}

std::unique_ptr<Backend> open_backend(const Options& options) {
  return cpu::make_backend(*cpu::supported_kernel_sets().front(), options.kernels, options.threads);
}

}  // namespace infer
