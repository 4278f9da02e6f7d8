#include "cuda/executor.h"

#include <algorithm>
#include <cmath>

namespace infer::cuda {

CudaExecutor::CudaExecutor(const CudaProgram& program)
    : device_(*program.device_),
      program_(*program.held_),
      in_halves_(program.precision_ == Precision::fp16) {
  std::size_t bytes = 0;
  const auto add = [&](std::vector<Port>& ports, Operand::Space space,
                       std::span<const TensorType> types) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      ports.push_back(
          {program_.arena.floats(space, i), bytes, types[i].element == DataType::uint8});
      bytes += ports.back().on_device.size();
    }
  };
  add(inputs_, Operand::Space::input, program.schedule_.inputs);
  add(outputs_, Operand::Space::output, program.schedule_.outputs);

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
    const auto turn = device_.turn();
    for (std::size_t i = 0; i < inputs_.size(); ++i) upload(inputs_[i], buffers.in<std::byte>(i));
    if (step_seconds.empty()) program_.replay->launch();
    // No step writes what it reads, so timing each in turn also makes the run.
    for (std::size_t i = 0; i < step_seconds.size(); ++i) {
      step_seconds[i] =
          seconds_for(device_, program_.workspace.address(), program_.methods[i].enqueue);
    }
    for (const Port& port : outputs_) {
      if (port.on_device.empty()) continue;
      check(cudaMemcpyAsync(staged(port), port.on_device.data(), port.on_device.size(),
                            cudaMemcpyDeviceToHost, device_.queue().stream),
            "copy an output from the GPU");
    }
    device_.record(done_);
  }
  device_.wait(done_);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    std::copy_n(staged(outputs_[i]), outputs_[i].on_device.size(), buffers.out<std::byte>(i));
    const std::span values(buffers.out(i), outputs_[i].on_device.size() / sizeof(float));
    if (in_halves_ && !std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) {
      fault(Fault::Kind::passing, "output {} is not finite in fp16, which ends at 65504", i);
    }
  }
}

// In pieces, so that one crosses the bus while the next is being staged.
void CudaExecutor::upload(const Port& port, const std::byte* input) const {
  constexpr std::size_t piece = std::size_t{256} << 10U;
  for (std::size_t at = 0; at < port.on_device.size(); at += piece) {
    const std::size_t count = std::min(piece, port.on_device.size() - at);
    if (port.holds_bytes) {
      std::copy_n(reinterpret_cast<const std::uint8_t*>(input) + at / sizeof(float),
                  count / sizeof(float), reinterpret_cast<float*>(staged(port) + at));
    } else {
      std::copy_n(input + at, count, staged(port) + at);
    }
    check(cudaMemcpyAsync(&port.on_device[at], staged(port) + at, count, cudaMemcpyHostToDevice,
                          device_.queue().stream),
          "copy an input to the GPU");
  }
}

}  // namespace infer::cuda
