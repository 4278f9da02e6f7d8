#include "engine/cpu/cpu_backend.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/backend/stop_check.h"
#include "engine/cpu/rounds.h"
#include "engine/cpu/step.h"
#include "engine/cpu/strided_operands.h"

namespace infer::cpu {
namespace {

class CpuProgram final : public Program {
 public:
  CpuProgram(Schedule schedule, std::vector<Step> steps, Rounds rounds, WorkerPool& pool,
             std::string_view instruction_set, std::size_t packed_bytes)
      : schedule_(std::move(schedule)),
        steps_(std::move(steps)),
        rounds_(std::move(rounds)),
        pool_(pool),
        packed_bytes_(packed_bytes) {
    first_scratch_ = schedule_.blocks.size();
    for (int64_t i = 0; i < std::ssize(steps_); ++i) {
      steps_[i].scratch_bytes = round_up(steps_[i].scratch_bytes, Buffer::alignment);
      schedule_.blocks.push_back(
          {steps_[i].scratch_bytes * pool.size() + steps_[i].shared_bytes, i, i});
    }
    layout_ = lay_out(schedule_.blocks, Buffer::alignment);
    plan_ = summarize(schedule_, layout_);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      const std::string_view name =
          step.products != nullptr ? step.products->name : instruction_set;
      plan_.steps[i].kernel =
          step.kernel == "plain" ? step.kernel : fmt::format("{}.{}", step.kernel, name);
      if (step.products != nullptr && step.products->element == Element::int16 &&
          plan_.steps[i].type == "fp32") {
        plan_.steps[i].type = "int16";
      }
    }
  }

  [[nodiscard]] const Plan& plan() const override { return plan_; }
  [[nodiscard]] std::unique_ptr<Executor> make_executor() const override;
  [[nodiscard]] std::unique_ptr<Executor> make_executor_in(SharedArena& arena) const override;

  [[nodiscard]] std::size_t own_bytes() const override {
    constexpr std::size_t bytes_a_step = 4096;  // Its task, its summary and its tables.
    return packed_bytes_ + steps_.size() * bytes_a_step;
  }

 private:
  friend class CpuExecutor;

  Schedule schedule_;
  std::vector<Step> steps_;  // One for each task.
  Rounds rounds_;
  WorkerPool& pool_;
  std::size_t packed_bytes_;
  std::size_t first_scratch_;  // Each step's scratch block follows the schedule's own blocks.
  ArenaLayout layout_;
  Plan plan_;
};

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const CpuProgram& program, SharedArena* shared)
      : program_(program), arena_(shared != nullptr ? *shared : own_arena_) {
    arena_.reserve(program.layout_.bytes);
    for (const Task& task : program.schedule_.tasks) {
      inputs_.reserve(task.inputs.size());
      outputs_.reserve(task.outputs.size());
    }
  }

  void run(const Operands& buffers, std::span<double> step_seconds) override {
    using Clock = std::chrono::steady_clock;
    memory_ = arena_.reserve(program_.layout_.bytes);
    Team team(program_.pool_);
    std::ranges::fill(step_seconds, 0);
    const auto run_steps = [&](std::size_t first, std::size_t end, int64_t round) {
      for (std::size_t i = first; i < end; ++i) {
        StopCheck::now();
        const auto start = step_seconds.empty() ? Clock::time_point{} : Clock::now();
        run_step(i, round, buffers, team);
        if (!step_seconds.empty()) {
          step_seconds[i] += std::chrono::duration<double>(Clock::now() - start).count();
        }
      }
    };
    const Rounds& rounds = program_.rounds_;
    for (int64_t round = 0; round < rounds.count; ++round) run_steps(0, rounds.tasks, round);
    run_steps(rounds.tasks, program_.steps_.size(), 0);
  }

 private:
  [[nodiscard]] std::byte* block(std::size_t index) const {
    return memory_ + program_.layout_.offsets[index];
  }

  [[nodiscard]] std::byte* writable(const Operand& operand, const Operands& buffers) const {
    const bool in_arena = operand.space == Operand::Space::arena;
    return (in_arena ? block(operand.index) : buffers.out<std::byte>(operand.index)) +
           operand.offset;
  }

  [[nodiscard]] const std::byte* readable(const Operand& operand, const Operands& buffers) const {
    switch (operand.space) {
      case Operand::Space::absent: return nullptr;
      case Operand::Space::constant: return operand.constant->bytes().data();
      case Operand::Space::input: return buffers.in<std::byte>(operand.index) + operand.offset;
      default: return writable(operand, buffers);
    }
  }

  void run_step(std::size_t index, int64_t round, const Operands& buffers, Team& team) {
    const Task& task = program_.schedule_.tasks[index];
    const auto moved = [&](const Operand& operand) {
      return round > 0 ? round * program_.rounds_.step(operand, program_.schedule_) : 0;
    };
    inputs_.clear();
    outputs_.clear();
    for (const Operand& input : task.inputs)
      inputs_.push_back(readable(input, buffers) + moved(input));
    for (const Operand& output : task.outputs)
      outputs_.push_back(writable(output, buffers) + moved(output));
    const Step& step = program_.steps_[index];
    std::byte* scratch = block(program_.first_scratch_ + index);
    step.run({{inputs_, outputs_},
              team,
              scratch,
              step.scratch_bytes,
              scratch + step.scratch_bytes * program_.pool_.size()});
  }

  const CpuProgram& program_;
  SharedArena own_arena_;
  SharedArena& arena_;
  std::byte* memory_ = nullptr;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

std::unique_ptr<Executor> CpuProgram::make_executor() const {
  return std::make_unique<CpuExecutor>(*this, nullptr);
}

std::unique_ptr<Executor> CpuProgram::make_executor_in(SharedArena& arena) const {
  return std::make_unique<CpuExecutor>(*this, &arena);
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(KernelSet kernel_set, Kernels choice, ThreadPool pool, Precision precision,
             Vault* vault)
      : kernel_set_(std::move(kernel_set)),
        choice_(choice),
        owner_(std::move(pool)),
        pool_(WorkerPool::of(owner_)),
        vault_(vault),
        precision_(precision),
        filters_(vault, /*needs_floats=*/precision == Precision::automatic) {}

  [[nodiscard]] std::string device() const override { return "cpu"; }

  [[nodiscard]] Fusions fusions() const override {
    return {.activation = [](const Work&, const Activation&) { return true; },
            .channel_slices =
                [](const Work& work) {
                  const auto* layer = std::get_if<Convolution>(&work);
                  return layer == nullptr || layer->dynamic_rows == 0;
                },
            .integers = choice_ == Kernels::automatic &&
                        kernel_set_.products_for(Element::byte) != nullptr};
  }

  std::unique_ptr<Program> compile(Schedule schedule) override {
    filters_.sweep();
    if (choice_ == Kernels::automatic) read_operands_in_place(schedule);
    const bool may_round = precision_ == Precision::fast ||
                           (precision_ == Precision::automatic && schedule.is_for_pictures);
    const Lowering lowering{kernel_set_, pool_.size(), filters_, may_round,
                            choice_ == Kernels::automatic};
    constexpr int64_t cache_bytes_a_thread = 4 << 20;  // About a core's share of L3.
    Rounds rounds = split_batch(schedule, cache_bytes_a_thread * pool_.size());
    const std::size_t repeated_tasks = std::exchange(rounds.tasks, 0);

    std::vector<Step> steps;
    std::vector<std::size_t> lengths;
    for (std::size_t first = 0; first < schedule.tasks.size(); first += lengths.back()) {
      // No chain leads out of the rounds: the block there is larger than one round's tensor.
      const Chain chain = chain_from(schedule, first, max_step_tasks);
      steps.push_back(lower(chain, lowering));
      lengths.push_back(steps.back().tasks);
      if (first < repeated_tasks) ++rounds.tasks;
    }
    if (vault_ != nullptr) fetch_unpacked_weights(schedule);
    merge_chains(schedule, lengths);
    const std::size_t packed_bytes = filters_.fill(kernel_set_, pool_);
    return std::make_unique<CpuProgram>(std::move(schedule), std::move(steps), std::move(rounds),
                                        pool_, kernel_set_.products_for(Element::float32)->name,
                                        packed_bytes);
  }

 private:
  /// Replaces the vault's stand-ins by the real weights, except where a step has packed them.
  void fetch_unpacked_weights(Schedule& schedule) const {
    for (Task& task : schedule.tasks) {
      for (Operand& input : task.inputs) {
        if (input.constant && !filters_.was_asked_for(*input.constant)) {
          input.constant = vault_->original(*input.constant);
        }
      }
    }
  }

  KernelSet kernel_set_;
  Kernels choice_;
  ThreadPool owner_;
  WorkerPool& pool_;
  Vault* vault_;
  Precision precision_;
  FilterCache filters_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const KernelSet& kernel_set, Kernels choice,
                                      const ThreadPool& pool, Precision precision, Vault* vault) {
  return std::make_unique<CpuBackend>(kernel_set, choice, pool, precision, vault);
}

}  // namespace infer::cpu
