#include "engine/cuda/program.h"

#include <algorithm>

#include "base/log.h"
#include "engine/cuda/element.h"
#include "engine/cuda/siblings.h"

namespace infer::cuda {
namespace {

/// Halves `limit` until it is below `too_much`, or returns 0 once it is too small. The limit is
/// part of the cache's keys, so using few values lets a later start that is short of memory hit the
/// cache.
std::size_t step_down(std::size_t limit, std::size_t too_much) {
  constexpr std::size_t smallest = std::size_t{1} << 20U;
  do {
    limit /= 2;
  } while (limit >= too_much && limit >= smallest);
  return limit >= smallest ? limit : 0;
}

/// A session has no state of its own on the GPU.
class CudaExecutor final : public Executor {
 public:
  explicit CudaExecutor(const CudaProgram& program) : program_(program) {}

  void run(const Operands& buffers, std::span<double> step_seconds) override {
    program_.run(buffers, step_seconds);
  }

 private:
  const CudaProgram& program_;
};

void fill(const Device& device, void* address, unsigned char byte, std::size_t count) {
  const auto turn = device.turn();
  check(cu().cuMemsetD8Async(device_pointer(address), byte, count, device.queue().stream),
        "prepare the arena");
}

}  // namespace

CudaProgram::CudaProgram(Schedule schedule, const Resources& resources)
    : device_(resources.device),
      precision_(gpu_precision(resources.options.precision, schedule.is_for_pictures)),
      schedule_(std::move(schedule)) {
  check_support(schedule_);
  entrances_ = take_entrances(schedule_);
  merge_siblings(schedule_, resources.weights);
  Arena& arena = held_.emplace(schedule_, precision_, resources.heap).arena;
  plan_ = summarize(schedule_, arena.layout());
  const std::size_t needed =
      plan_.arena_bytes + plan_.weight_bytes / sizeof(float) * element_bytes(precision_);
  if (needed > resources.heap.limit()) {
    fault(Fault::Kind::lasting,
          "the weights and the arena need {}, past the GPU memory limit of {}", size_text(needed),
          size_text(resources.heap.limit()));
  }

  arena.allocate(resources.heap, resources.blocks);
  if (device_ != nullptr) {
    // All NaNs: a step that reads what no step wrote then fails the comparison with the CPU.
    for (const Memory& memory : arena.allocations()) {
      if (memory) fill(*device_, memory.get(), 0xFF, size_of(memory));
    }
    const std::optional<ThreadPool>& pool = resources.options.pool;
    for (std::size_t i = 0; i < Arena::inboxes; ++i) {
      held_->ports.emplace_back(*device_, arena, arena.inbox(i),
                                pool ? &WorkerPool::of(*pool) : nullptr);
    }
  }
  settle_with_step_down(lower(schedule_, entrances_, arena, resources), resources);
  report(resources);
}

CudaProgram::~CudaProgram() {
  const Device::Scope scope(device_);
  held_.reset();
}

std::unique_ptr<Executor> CudaProgram::make_executor() const {
  if (device_ == nullptr) fault(Fault::Kind::lasting, "a device profile cannot run anything");
  return std::make_unique<CudaExecutor>(*this);
}

void CudaProgram::settle_with_step_down(std::span<const Step> steps, const Resources& resources) {
  std::size_t limit = resources.options.workspace_limit;
  if (const std::size_t available = resources.heap.available(); limit > available) {
    limit = step_down(limit, available + 1);
    log(resources.options, LogLevel::debug,
        fmt::format("{} are available, so the workspace limit is {}", size_text(available),
                    size_text(limit)));
  }
  for (;;) {
    try {
      return settle(steps, limit);
    } catch (const Fault& failure) {
      if (failure.kind() != Fault::Kind::out_of_memory || limit == 0) throw;
      limit = step_down(limit, held_->workspace.asked());
      held_->workspace.resize(0);
      log(resources.options, LogLevel::debug,
          fmt::format("{}; stepping down to a workspace limit of {}", failure.what(),
                      size_text(limit)));
    }
  }
}

void CudaProgram::settle(std::span<const Step> steps, std::size_t workspace_limit) {
  Workspace& workspace = held_->workspace;
  held_->sequence.reset();
  std::vector<Method> methods;
  methods.reserve(steps.size());
  for (const Step& step : steps) methods.push_back(step.settle(workspace_limit, workspace));
  const Sequence& sequence =
      held_->sequence.emplace(steps, std::move(methods), held_->arena, workspace_limit);
  workspace.resize(sequence.workspace_bytes());
  sequence.describe(plan_, precision_);
  if (device_ == nullptr) return;

  // This first run loads the kernels, and clears any alarm that tuning has raised.
  const auto turn = device_->turn();
  const Enqueue run = sequence.run();
  run(held_->ports[0].queue(workspace.address()));
  device_->finish();
  for (Port& port : held_->ports) port.capture(workspace.address(), run);
}

void CudaProgram::report(const Resources& resources) const {
  const Selector::Tally tally = resources.selector.take_tally();
  log(resources.options, LogLevel::debug,
      fmt::format("convolutions: {} from the cache, {} searched, {} candidates timed",
                  tally.restored, tally.searched, tally.timed));
  if (const std::vector<std::string> slow = held_->sequence->last_resorts(); !slow.empty()) {
    log(resources.options, LogLevel::notice,
        fmt::format(
            "cuDNN has only its slowest engine for {} convolution(s), such as '{}'; a larger "
            "workspace limit or a lower precision may find a better one",
            slow.size(), slow[0]));
  }
  if (device_ == nullptr) return;
  std::string failure;
  for (const Port& port : held_->ports) failure = std::max(failure, port.replay().failure());
  if (failure.empty()) {
    log(resources.options, LogLevel::debug, "a run is replayed as one CUDA graph");
  } else {
    log(resources.options, LogLevel::notice,
        failure + "; steps are launched one by one, which is slower");
  }
}

void CudaProgram::run(const Operands& buffers, std::span<double> step_seconds) const {
  if (is_hung) fault(Fault::Kind::fatal, "the GPU hung");
  const Device::Scope scope(device_);
  Port& port = lock_port();
  const std::scoped_lock lock(std::adopt_lock, port.mutex);
  port.stage(entrances_, buffers);
  if (!step_seconds.empty()) time_launches(port, step_seconds);
  port.run();
  if (port.has_alarm()) {
    throw Fault(Fault::Kind::input,
                precision_ == Precision::fp16
                    ? "a value is not finite in fp16, which ends at 65504"
                    : "a value is not finite or is past 1e19, which the GPU's ReLU may hide");
  }
  for (std::size_t i = 0; i < schedule_.outputs.size(); ++i) {
    std::copy_n(port.output(i), schedule_.outputs[i].bytes(), buffers.out<std::byte>(i));
  }
}

/// Prefers the first free port, whose staging memory is likely to be in the CPU's cache.
Port& CudaProgram::lock_port() const {
  for (Port& port : held_->ports) {
    if (port.mutex.try_lock()) return port;
  }
  Port& port = held_->ports[waits_++ % held_->ports.size()];
  port.mutex.lock();
  return port;
}

// Repeating an in-place launch corrupts its tensor, so a real run must follow. The last launch
// clears any alarm that the repeats have raised.
void CudaProgram::time_launches(const Port& port, std::span<double> seconds) const {
  const auto turn = device_->turn();
  const Queue queue = port.queue(held_->workspace.address());
  const Launches launches = held_->sequence->launches();
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    const Enqueue& work = launches[i].enqueue;
    seconds[i] =
        seconds_for(*device_, queue, work, least_seconds_of_first_run(*device_, queue, work));
  }
}

}  // namespace infer::cuda
