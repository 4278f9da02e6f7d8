// The policy on devices: which one takes a request, what happens when the GPU fails, and when it
// gets another try.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/session/backoff.h"
#include "engine/session/device.h"
#include "engine/session/gpu_planner.h"

namespace infer {

/// Where requests with one signature go, for now.
struct Route {
  SharedPlan plan;
  Placement placement;
  /// When a route that fell back should be asked for again.
  Backoff::Clock::time_point expiry = Backoff::Clock::time_point::max();

  [[nodiscard]] bool is_on_gpu() const { return placement.device != cpu_device; }
};

/// Chooses the device and the plan for each signature. Safe to call from many threads. If the GPU
/// fails and the options forbid the CPU, it throws device_unavailable.
class Dispatcher {
 public:
  /// Opens the GPU, if the options allow one and wait for it. `cpu` must outlive the dispatcher.
  explicit Dispatcher(CpuPlanner& cpu);

  /// The route for these inputs. A GPU plan is returned only after it has been checked against the
  /// CPU.
  Route route(const Signature& inputs);

  /// Like route(), but returns `expired` unchanged while another thread is trying the GPU. Without
  /// Options::wait_for_gpu, the try is made in the background.
  Route renew(const Route& expired);

  /// Records the fault of a GPU route, and returns the route to use instead.
  Route fall_back(const Route& failed, const gpu::Fault& fault);

  /// Those of route(), but without Options::wait_for_gpu this leaves the GPU alone. Empty if a
  /// shape depends on the data.
  std::vector<TensorType> output_types(const Signature& inputs);

  /// Plans `batches`, which ascend in size, on the GPU in the background. Stops at the first that
  /// fails, and retries it whenever its back-off ends. The first batch decides placement().
  void keep_on_gpu(std::span<const Signature> batches);

  /// The largest batch that is kept on the GPU, if a larger one has failed there.
  [[nodiscard]] std::optional<int64_t> gpu_batch_limit() const;

  [[nodiscard]] Placement placement() const;

  /// False if that was clear from the start.
  [[nodiscard]] bool may_use_gpu() const { return may_use_gpu_; }

 private:
  // The values of Placement::reason until the GPU has been tried.
  static constexpr auto not_yet = "the GPU takes longer to start than the work so far";
  static constexpr auto starting = "the GPU is still starting";

  /// A plan, or else why there is none.
  struct GpuEntry {
    SharedPlan plan;
    Backoff backoff;
    bool has_refused_an_input = false;
  };

  using Entries = std::vector<Recent<GpuEntry>::Entry>;

  /// What requests may read while the background holds `gpu_mutex_`.
  struct Published {
    Placement placement{};
    std::vector<SharedPlan> kept_plans{};
    std::optional<int64_t> batch_limit{};
  };

  [[nodiscard]] std::optional<Route> kept_route(const Signature& inputs) const;
  Route route_at_once(const SharedPlan& on_cpu, bool may_start);

  // The background thread, in background.cpp. All but tend() need `gpu_mutex_`.
  void tend(const std::stop_token& stop);
  void wake();
  Backoff::Clock::time_point restore(const std::stop_token& stop);
  void publish();

  // These need `gpu_mutex_`, except in the constructor.
  GpuEntry& entry_for(const Signature& inputs);
  void try_gpu(const Signature& inputs);
  Route choose(const Signature& inputs);
  Route detour(const Signature& inputs, const Backoff& backoff);
  std::shared_ptr<Backend> gpu_backend();
  SharedPlan gpu_plan(const std::shared_ptr<Backend>& backend, const CompiledPlan& on_cpu);
  bool drop_idle_gpu_plans();
  void record(Backoff& backoff, const gpu::Fault& fault);
  [[nodiscard]] const Backoff& obstacle(const GpuEntry& entry) const;
  [[noreturn]] void refuse(const Backoff& backoff) const;

  void announce(const Placement& placement, LogLevel level);

  CpuPlanner& cpu_;
  const Options& options_;
  DeviceChoice choice_;
  bool waits_ = true;
  bool may_use_gpu_ = false;

  // The GPU's back end lives as long as one of its plans does, so falling back returns its memory.
  std::mutex gpu_mutex_;
  std::shared_ptr<Backend> awaiting_first_plan_;
  std::weak_ptr<Backend> gpu_;
  Backoff device_backoff_;
  Recent<GpuEntry> gpu_plans_;
  gpu::Cache cache_;
  GpuPlanner gpu_planner_{cpu_, cache_};

  std::optional<Entries> kept_;
  std::optional<Signature> wanted_;  // A request's signature, for the background to try once.
  bool has_news_ = false;
  std::condition_variable_any news_;

  mutable std::mutex published_mutex_;
  Published published_;

  std::jthread background_;  // Declared last, since it uses all the other members.
};

}  // namespace infer
