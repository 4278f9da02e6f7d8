#include "cuda/executor.h"

#include <algorithm>

namespace infer::cuda {

CudaExecutor::CudaExecutor(const CudaProgram& program)
    : device_(*program.device_), program_(program) {
  const Arena& arena = program.held_->arena;
  std::size_t bytes = arena.inbox(0).size();
  const auto add = [&](std::span<std::byte> on_device) {
    results_.push_back({on_device, bytes});
    bytes += on_device.size();
  };
  for (std::size_t i = 0; i < program.schedule_.outputs.size(); ++i) add(arena.departure(i));
  if (program.held_->lowered.has_alarm) add(std::as_writable_bytes(std::span(arena.alarm(), 1)));

  const Device::Scope scope(&device_);
  Event done = make_event();
  if (bytes > 0) {
    staging_ = create<decltype(staging_)>(fmt::format("pin {} of host memory", size_text(bytes)),
                                          cudaHostAlloc, bytes, cudaHostAllocDefault);
  }
  done_ = std::move(done);
}

CudaExecutor::~CudaExecutor() {
  const Device::Scope scope(&device_);
  done_.reset();
  staging_.reset();
}

void CudaExecutor::run(const Operands& buffers, std::span<double> step_seconds) {
  if (is_hung) fault(Fault::Kind::fatal, "the GPU hung");
  const Device::Scope scope(&device_);
  {
    const Inbox& inbox = program_.next_inbox();
    const std::scoped_lock filling(inbox.mutex);
    upload(buffers, inbox);
    enqueue(inbox, step_seconds);
  }
  device_.wait(done_);
  if (program_.held_->lowered.has_alarm && *staged(results_.back().offset) != std::byte{}) {
    throw Fault(Fault::Kind::input, program_.precision_ == Precision::fp16
                                        ? "a value is not finite in fp16, which ends at 65504"
                                        : "an input is not finite, which the GPU's ReLU may hide");
  }
  for (std::size_t i = 0; i < program_.schedule_.outputs.size(); ++i) {
    std::copy_n(staged(results_[i].offset), results_[i].on_device.size(),
                buffers.out<std::byte>(i));
  }
}

// In pieces, so that one crosses the bus while the next is being staged.
void CudaExecutor::upload(const Operands& buffers, const Inbox& inbox) const {
  constexpr std::size_t piece = std::size_t{512} << 10U;
  cudaStream_t stream = device_.upload_stream();
  follow(stream, inbox.emptied);
  for (const Entrance& entrance : program_.entrances_) {
    const std::span input(buffers.in<std::byte>(entrance.input), entrance.type.bytes());
    for (std::size_t done = 0; done < input.size(); done += piece) {
      const std::size_t count = std::min(piece, input.size() - done);
      const std::size_t at = program_.held_->arena.inbox_offset(entrance.input) + done;
      std::copy_n(&input[done], count, staged(at));
      check(cudaMemcpyAsync(inbox.address + at, staged(at), count, cudaMemcpyHostToDevice, stream),
            "copy an input to the GPU");
    }
  }
  record(inbox.filled, stream);
}

void CudaExecutor::enqueue(const Inbox& inbox, std::span<double> step_seconds) const {
  const CudaProgram::Holdings& held = *program_.held_;
  const auto turn = device_.turn();
  Queue queue = device_.queue(held.workspace.address());
  queue.inputs = inbox.address;
  if (held.lowered.has_alarm) {
    check(cudaMemsetAsync(held.arena.alarm(), 0, sizeof(int), queue.stream), "run on the GPU");
  }
  follow(queue.stream, inbox.filled);
  if (step_seconds.empty()) {
    for (std::size_t i = 0; i < program_.entrances_.size(); ++i) held.methods[i].enqueue(queue);
    record(inbox.emptied, queue.stream);
    held.replay->launch();
  }
  // No step writes what it reads, so timing each in turn also makes the run.
  for (std::size_t i = 0; i < step_seconds.size(); ++i) {
    const Enqueue& step = held.methods[i].enqueue;
    step_seconds[i] =
        seconds_for(device_, queue, step, least_seconds_of_first_run(device_, queue, step));
  }
  for (const Result& result : results_) {
    if (result.on_device.empty()) continue;
    check(cudaMemcpyAsync(staged(result.offset), result.on_device.data(), result.on_device.size(),
                          cudaMemcpyDeviceToHost, queue.stream),
          "copy an output from the GPU");
  }
  record(done_, queue.stream);
}

}  // namespace infer::cuda
