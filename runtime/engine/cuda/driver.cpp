#include "engine/cuda/driver.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/os/environment.h"
#include "engine/gpu/fault.h"

namespace infer::cuda {
namespace {

using gpu::fault;
using Kind = gpu::Fault::Kind;

constexpr int oldest_architecture = INFER_OLDEST_ARCHITECTURE;

/// NVML's structures. Its header is not part of every toolkit.
struct NvmlMemory {
  std::uint64_t total, free, used;
};
struct NvmlProcess {
  unsigned id;
  std::uint64_t bytes;
  unsigned gpu_instance, compute_instance;
};

std::vector<MemoryUse::Holder> holders_of(const SharedLibrary& nvml, void* device) {
  std::vector<MemoryUse::Holder> holders;
  for (const char* function :
       {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v3"}) {
    std::array<NvmlProcess, 512> processes{};
    unsigned count = processes.size();
    auto* list = nvml.symbol<int(void*, unsigned*, NvmlProcess*)>(function);
    if (list(device, &count, processes.data()) != 0) continue;
    for (const NvmlProcess& process : std::span(processes).first(count)) {
      if (std::ranges::count(holders, process.id, &MemoryUse::Holder::process) > 0) continue;
      std::array<char, 256> name{};  // Stays empty for a process outside our container.
      nvml.symbol<int(unsigned, char*, unsigned)>("nvmlSystemGetProcessName")(
          process.id, name.data(), name.size() - 1);
      holders.push_back({process.id, name.data()});
      if (process.bytes != UINT64_MAX) holders.back().bytes = process.bytes;
    }
  }
  return holders;
}

[[noreturn]] void no_device() {
  const std::string visible = environment("CUDA_VISIBLE_DEVICES");
  fault(Kind::lasting, "no CUDA-capable device is detected{}",
        visible.empty() ? "" : fmt::format(" (CUDA_VISIBLE_DEVICES is '{}')", visible));
}

Kind kind_of(CUresult status) {
  // By number, since older toolkits lack some of the names.
  constexpr std::array kill_the_context{214, 226, 700, 702, 710, 714, 715,
                                        716, 717, 718, 719, 721, 810, 911};
  if (std::ranges::count(kill_the_context, static_cast<int>(status)) > 0) return Kind::fatal;
  switch (status) {
    case CUDA_ERROR_OUT_OF_MEMORY: return Kind::out_of_memory;
    case CUDA_ERROR_NOT_INITIALIZED:  // As after fork().
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return Kind::lasting;
    default: return Kind::passing;  // Includes error 999, which ends once nvidia_uvm is loaded.
  }
}

}  // namespace

void check(CUresult status, std::string_view action) {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  cu().cuGetErrorString(status, &text);
  fault(kind_of(status), "cannot {}: {} (error {})", action,
        text != nullptr ? text : "the driver gives no reason", static_cast<int>(status));
}

Driver::Driver() {
  // Not through cu(), which throws if an old driver lacks one of its functions.
  SharedLibrary(gpu::driver_library)
      .symbol<decltype(cuDriverGetVersion)>("cuDriverGetVersion")(&version_);
  if (version_ / 1000 < CUDA_VERSION / 1000) {
    fault(
        Kind::lasting,
        "CUDA driver version is insufficient: the driver supports CUDA {}, and this build needs {}",
        cuda_version_text(version_), CUDA_VERSION / 1000);
  }
  // A missing device is reported later, by gpus().
  const CUresult status = cu().cuInit(0);
  if (status != CUDA_ERROR_NO_DEVICE) check(status, "start the driver");
}

std::string Driver::description() const {
  return fmt::format("CUDA {}, {}", cuda_version_text(version_),
                     cu().file.file().filename().string());
}

std::vector<Gpu> Driver::gpus() {
  int count = 0;
  cu().cuDeviceGetCount(&count);
  if (count == 0) no_device();
  std::vector<Gpu> found(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const std::string action = fmt::format("query cuda:{}", ordinal);
    CUdevice device = 0;
    check(cu().cuDeviceGet(&device, ordinal), action);
    const auto text = [&](auto* function) {
      std::array<char, 256> chars{};
      check(function(chars.data(), 255, device), action);
      return std::string(chars.data());
    };
    const auto number = [&](CUdevice_attribute attribute) {
      int value = 0;
      check(cu().cuDeviceGetAttribute(&value, attribute, device), action);
      return value;
    };
    found[ordinal] = {.ordinal = ordinal,
                      .name = text(cu().cuDeviceGetName),
                      .architecture = 10 * number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                      number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                      .multiprocessors = number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                      .bus_id = text(cu().cuDeviceGetPCIBusId)};
    check(cu().cuDeviceTotalMem_v2(&found[ordinal].memory_bytes, device), action);
  }
  return found;
}

CUcontext Driver::primary_context(const Gpu& gpu) {
  constexpr std::string_view action = "start CUDA";
  CUdevice device = 0;
  check(cu().cuDeviceGet(&device, gpu.ordinal), action);
  CUcontext context = nullptr;
  check(cu().cuDevicePrimaryCtxRetain(&context, device), action);
  return context;
}

std::optional<MemoryUse> memory_use(const Gpu& gpu) try {
  static const SharedLibrary nvml(gpu::nvml_library);
  static const int started = nvml.symbol<int()>("nvmlInit_v2")();
  auto* find = nvml.symbol<int(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2");
  auto* measure = nvml.symbol<int(void*, NvmlMemory*)>("nvmlDeviceGetMemoryInfo");
  void* device = nullptr;
  NvmlMemory memory{};
  if (started != 0 || find(gpu.bus_id.c_str(), &device) != 0 || measure(device, &memory) != 0) {
    return std::nullopt;
  }
  return MemoryUse{memory.free, holders_of(nvml, device)};
} catch (const Error&) {
  return std::nullopt;  // Containers may be given the driver without NVML.
}

Gpu choose_gpu(std::span<const Gpu> gpus, std::optional<int> ordinal) {
  if (ordinal && *ordinal >= std::ssize(gpus)) {
    fault(Kind::lasting, "there is no such GPU: the driver sees {}", gpus.size());
  }
  const auto merit = [](const Gpu& gpu) {
    const auto use = memory_use(gpu);
    return std::pair(gpu.architecture >= oldest_architecture,
                     use ? use->free_bytes : gpu.memory_bytes);
  };
  const Gpu& best = ordinal ? gpus[*ordinal] : *std::ranges::max_element(gpus, {}, merit);
  if (best.architecture < oldest_architecture) {
    fault(Kind::lasting, "the {} is too old: it is sm_{}, and this build needs sm_{}", best.name,
          best.architecture, oldest_architecture);
  }
  return best;
}

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace infer::cuda
