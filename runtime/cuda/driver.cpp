#include "cuda/driver.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/storage.h"
#include "gpu/fault.h"
#include "gpu/libraries.h"

namespace infer::cuda {
namespace {

using gpu::fault;
using Kind = gpu::Fault::Kind;

constexpr int oldest_architecture = 75;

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

}  // namespace

Driver::Driver() : library_(gpu::driver_library) {
  check(library_.symbol<decltype(cuDriverGetVersion)>("cuDriverGetVersion")(&version_),
        "ask the driver for its version");
  if (version_ / 1000 < CUDA_VERSION / 1000) {
    fault(
        Kind::lasting,
        "CUDA driver version is insufficient: the driver supports CUDA {}, and this build needs {}",
        cuda_version_text(version_), CUDA_VERSION / 1000);
  }
  // Having no device is the next link's fault to report.
  const CUresult status = library_.symbol<decltype(cuInit)>("cuInit")(0);
  if (status != CUDA_ERROR_NO_DEVICE) check(status, "start the driver");
  get_context_ = library_.symbol<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  set_context_ = library_.symbol<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
}

std::string Driver::version() const {
  return fmt::format("CUDA {}, {}", cuda_version_text(version_),
                     library_.file().filename().string());
}

std::vector<Gpu> Driver::gpus() const {
  int count = 0;
  library_.symbol<decltype(cuDeviceGetCount)>("cuDeviceGetCount")(&count);
  if (count == 0) no_device();
  std::vector<Gpu> found(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const std::string action = fmt::format("query cuda:{}", ordinal);
    CUdevice device = 0;
    check(library_.symbol<decltype(cuDeviceGet)>("cuDeviceGet")(&device, ordinal), action);
    const auto text = [&](const char* function) {
      std::array<char, 256> chars{};
      check(library_.symbol<decltype(cuDeviceGetName)>(function)(chars.data(), 255, device),
            action);
      return std::string(chars.data());
    };
    const auto number = [&](CUdevice_attribute attribute) {
      int value = 0;
      auto* get = library_.symbol<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute");
      check(get(&value, attribute, device), action);
      return value;
    };
    found[ordinal] = {.ordinal = ordinal,
                      .name = text("cuDeviceGetName"),
                      .architecture = 10 * number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                      number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                      .multiprocessors = number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                      .bus_id = text("cuDeviceGetPCIBusId")};
    auto* total = library_.symbol<decltype(cuDeviceTotalMem)>("cuDeviceTotalMem_v2");
    check(total(&found[ordinal].memory_bytes, device), action);
  }
  return found;
}

CUcontext Driver::primary_context(const Gpu& gpu) const {
  constexpr std::string_view action = "start CUDA";
  CUdevice device = 0;
  check(library_.symbol<decltype(cuDeviceGet)>("cuDeviceGet")(&device, gpu.ordinal), action);
  CUcontext context = nullptr;
  auto* retain = library_.symbol<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  check(retain(&context, device), action);
  return context;
}

CUcontext Driver::context() const {
  CUcontext current = nullptr;
  get_context_(&current);
  return current;
}

void Driver::check(CUresult status, std::string_view action) const {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  library_.symbol<decltype(cuGetErrorString)>("cuGetErrorString")(status, &text);
  const bool may_pass = status == CUDA_ERROR_OUT_OF_MEMORY ||
                        status == CUDA_ERROR_SYSTEM_NOT_READY ||
                        status == CUDA_ERROR_DEVICE_UNAVAILABLE;
  fault(may_pass ? Kind::passing : Kind::lasting, "cannot {}: {} (error {})", action,
        text != nullptr ? text : "it gives no reason", static_cast<int>(status));
}

std::optional<MemoryUse> memory_use(const Gpu& gpu) try {
  static const SharedLibrary nvml("libnvidia-ml.so.1");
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
    fault(Kind::lasting, "the {} is too old: it is sm_{}, and the kernels need sm_{}", best.name,
          best.architecture, oldest_architecture);
  }
  return best;
}

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace infer::cuda
