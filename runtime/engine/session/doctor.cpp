#include "infer/doctor.h"

#include "engine/cpu/instruction_sets.h"
#include "engine/gpu/probe_cache.h"
#include "engine/session/device.h"

namespace infer {
namespace {

Check check_cpu() {
  std::string sets;
  for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
    sets.append(sets.empty() ? "" : ", ").append(set.name);
  }
  return {"CPU",
          Check::Result::ok,
          {fmt::format("usable cores: {}; kernels, best first: {}", available_cores(), sets)}};
}

Check check_cache(const gpu::Cache& cache) {
  Check check{"cache", Check::Result::ok};
  try {
    cache.check_writable();
    const std::vector<CacheEntry> entries = cache.list();
    const auto sound = std::ranges::count(entries, std::string(), &CacheEntry::fault);
    check.findings.push_back(fmt::format("{}: {} entries, and {} that are ignored",
                                         cache.folder().string(), sound, entries.size() - sound));
  } catch (const Error& error) {
    check = {check.name,
             Check::Result::warning,
             {error.what()},
             "Name a writable folder with --cache-dir. Without one, every start times its "
             "convolutions again."};
  }
  return check;
}

}  // namespace

std::vector<Check> diagnose(const Options& options) {
  return guarded([&] {
    const auto ordinal = DeviceChoice::parse(options.device).ordinal;
    gpu::ProbeReport report = gpu::probe(resolved(options), ordinal);
    gpu::Cache cache(options);
    if (!report.fault) gpu::forget_failure(options, cache, ordinal);
    std::vector<Check> checks = std::move(report.checks);
    checks.insert(checks.begin(), check_cpu());
    checks.push_back(check_cache(cache));
    return checks;
  });
}

std::vector<CacheEntry> list_cache(const Options& options) {
  return guarded([&] { return gpu::Cache(options).list(); });
}

std::size_t clear_cache(const Options& options) {
  return guarded([&] { return gpu::Cache(options).clear(); });
}

}  // namespace infer
