#include "cuda/program.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "cuda/element.h"
#include "cuda/executor.h"
#include "cuda/launches.h"

namespace infer::cuda {
namespace {

/// The first of half the limit, a quarter and so on that is under `too_much`, or else 0. Limits are
/// part of the cache's keys, and these few rungs let a second start under pressure find its own.
std::size_t step_down(std::size_t limit, std::size_t too_much) {
  constexpr std::size_t smallest = std::size_t{1} << 20U;
  do {
    limit /= 2;
  } while (limit >= too_much && limit >= smallest);
  return limit >= smallest ? limit : 0;
}

}  // namespace

CudaProgram::CudaProgram(Schedule schedule, const Resources& resources)
    : device_(resources.device),
      precision_(resources.options.precision),
      schedule_(std::move(schedule)) {
  check_support(schedule_);
  entrances_ = take_entrances(schedule_);
  Arena& arena = held_.emplace(Holdings{{schedule_, precision_}, Workspace(resources.heap)}).arena;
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
    const auto turn = device_->turn();
    for (const Memory& memory : arena.allocations()) {
      if (!memory) continue;
      check(cudaMemsetAsync(memory.get(), 0xFF, size_of(memory), device_->queue().stream),
            "prepare the arena");
    }
    for (std::size_t i = 0; i < Arena::inboxes; ++i) {
      held_->inboxes.emplace_back(new Inbox{arena.inbox(i).data()});
    }
  }
  held_->lowered = lower(schedule_, entrances_, arena, resources);
  settle_with_step_down(resources);
  describe();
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

void CudaProgram::settle_with_step_down(const Resources& resources) {
  std::size_t limit = resources.options.workspace_limit;
  if (const std::size_t available = resources.heap.available(); limit > available) {
    limit = step_down(limit, available + 1);
    log(resources.options, LogLevel::debug,
        fmt::format("{} are available, so the workspace limit is {}", size_text(available),
                    size_text(limit)));
  }
  for (;;) {
    try {
      return settle(limit);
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

void CudaProgram::settle(std::size_t workspace_limit) {
  std::vector<Enqueue> all;
  std::size_t largest = 0;
  held_->methods.clear();
  for (const Step& step : held_->lowered.steps) {
    const Method& method =
        held_->methods.emplace_back(step.settle(workspace_limit, held_->workspace));
    if (held_->methods.size() > entrances_.size()) all.push_back(method.enqueue);
    largest = std::max(largest, method.workspace_bytes);
  }
  held_->workspace.resize(largest);
  if (device_ == nullptr) return;
  const auto turn = device_->turn();
  const Queue queue = device_->queue(held_->workspace.address());
  const Enqueue run = in_sequence(std::move(all));
  run(queue);
  device_->finish();
  held_->replay.emplace(queue, run);
}

void CudaProgram::describe() {
  plan_.steps.clear();
  for (std::size_t i = 0; i < held_->methods.size(); ++i) {
    Plan::Step& step = plan_.steps.emplace_back(held_->lowered.steps[i].summary);
    step.kernel = held_->methods[i].kernel;
    if (precision_ == Precision::fp16) step.type = "fp16";
    if (precision_ == Precision::tf32 && step.flops > 0 && !step.kernel.ends_with(".cuda")) {
      step.type = "tf32";
    }
    step.workspace_bytes = held_->methods[i].workspace_bytes;
  }
  plan_.workspace_bytes = held_->workspace.asked();
  plan_.weight_bytes = 0;
  for (const auto& weight :
       std::set(held_->lowered.weights.begin(), held_->lowered.weights.end())) {
    plan_.weight_bytes += size_of(weight->memory);
  }
}

void CudaProgram::report(const Resources& resources) const {
  const Selector::Tally tally = resources.selector.take_tally();
  log(resources.options, LogLevel::debug,
      fmt::format("convolutions: {} from the cache, {} searched, {} candidates timed",
                  tally.restored, tally.searched, tally.timed));
  const std::vector<Method>& methods = held_->methods;
  if (const auto slow = std::ranges::find_if(methods, &Method::is_last_resort);
      slow != methods.end()) {
    log(resources.options, LogLevel::notice,
        fmt::format(
            "cuDNN has only its slowest engine for {} convolution(s), such as '{}'; a larger "
            "workspace limit or a lower precision may find a better one",
            std::ranges::count_if(methods, &Method::is_last_resort),
            plan_.steps[slow - methods.begin()].name));
  }
  if (!held_->replay) return;
  if (const std::string& failure = held_->replay->failure(); failure.empty()) {
    log(resources.options, LogLevel::debug, "a run is replayed as one CUDA graph");
  } else {
    log(resources.options, LogLevel::notice,
        failure + "; steps are launched one by one, which is slower");
  }
}

}  // namespace infer::cuda
