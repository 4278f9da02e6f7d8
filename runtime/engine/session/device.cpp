#include "engine/session/device.h"

#include <charconv>

#include "engine/cpu/cpu_backend.h"
#include "engine/cpu/instruction_sets.h"
#include "engine/gpu/libraries.h"
#include "engine/gpu/probe_cache.h"
#include "engine/gpu/profile.h"

namespace infer {

DeviceChoice DeviceChoice::parse(const std::string& name) {
  if (name == "auto") return {};
  if (name == "cpu") return {.gpu = false};
  if (name == "cuda") return {.cpu = false};
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    const char* last = name.data() + name.size();
    std::uint16_t ordinal = 0;
    const auto [end, error] = std::from_chars(name.data() + prefix.size(), last, ordinal);
    if (error == std::errc{} && end == last) return {.cpu = false, .ordinal = ordinal};
  }
  fail(ErrorCode::bad_argument, "the device must be auto, cpu, cuda or cuda:N, not '{}'", name);
}

int resolved_threads(int threads) {
  constexpr int max_threads = 1024;
  if (threads < 0 || threads > max_threads) {
    fail(ErrorCode::bad_argument, "threads must be from 0 to {}, not {}", max_threads, threads);
  }
  return threads != 0 ? threads : available_cores();
}

Options resolved(Options options) {
  if (options.pool && options.threads != 0 && options.threads != options.pool->threads()) {
    fail(ErrorCode::bad_argument, "threads is {}, but the pool has {}", options.threads,
         options.pool->threads());
  }
  options.threads = options.pool ? options.pool->threads() : resolved_threads(options.threads);
  if (options.gpu_timeout.count() < 1 || options.gpu_timeout > std::chrono::days(1)) {
    fail(ErrorCode::bad_argument, "the GPU's time limit must be from 1 ms to a day, not {} ms",
         options.gpu_timeout.count());
  }
  DeviceChoice::parse(options.device);
  return options;
}

std::shared_ptr<Backend> open_cpu(const Options& options, Vault* vault) {
  const bool always_rounds = options.precision == Precision::automatic && options.pictures_only;
  return cpu::make_backend(cpu::supported_kernel_sets().front(), options.kernels,
                           options.pool ? *options.pool : ThreadPool(options.threads),
                           always_rounds ? Precision::fast : options.precision, vault);
}

bool cpu_rounds() {
  return cpu::supported_kernel_sets().front().products_for(cpu::Element::int16) != nullptr;
}

std::shared_ptr<Backend> open_gpu(const Options& options, gpu::Cache cache, gpu::Blocks blocks) {
  const DeviceChoice choice = DeviceChoice::parse(options.device);
  gpu::require_passed_probe(options, cache, choice.ordinal,
                            choice.cpu ? gpu::Failures::remembered : gpu::Failures::tried_again);
  return gpu::load_module(options).open(options, cache, choice.ordinal, blocks);
}

std::shared_ptr<Backend> open_gpu_profile(const Options& options,
                                          const std::filesystem::path& path) {
  const gpu::Profile profile = gpu::read_profile(path);
  gpu::Cache cache(options);
  gpu::require_passed_probe(options, cache, profile, gpu::Failures::tried_again);
  return gpu::load_module(options).open_profile(options, cache, profile);
}

}  // namespace infer
