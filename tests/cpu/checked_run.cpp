#include "cpu/checked_run.h"

#include "engine/cpu/cpu_backend.h"
#include "support/allocations.h"

namespace infer::test {
namespace {

void expect_no_allocation(const Program& program, std::span<const Tensor> inputs,
                          std::span<const Tensor> like) {
  std::vector<const void*> from(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) from[i] = inputs[i].bytes().data();
  std::vector<Tensor> outputs;
  std::vector<void*> to(like.size());
  for (std::size_t i = 0; i < like.size(); ++i) {
    to[i] = outputs.emplace_back(like[i].type(), like[i].shape()).mutable_bytes().data();
  }
  const auto executor = program.make_executor();
  EXPECT_EQ(count_allocations([&] { executor->run({from, to}, {}); }), 0U);
}

}  // namespace

CheckedRun checked_run(const Network& network, std::span<const Tensor> inputs,
                       const cpu::KernelSet& set, int64_t threads, Precision precision) {
  SCOPED_TRACE(set.name);
  const auto backend = [&](int64_t count) {
    return cpu::make_backend(set, Kernels::automatic, ThreadPool(static_cast<int>(count)),
                             precision);
  };
  const auto serial = backend(1);
  const std::vector<Tensor> outputs = backend_outputs(network, *serial, inputs);
  EXPECT_TRUE(are_close(backend_outputs(network, *backend(threads), inputs), outputs, 0))
      << "on " << threads << " threads";
  const auto program = serial->compile(optimized_schedule(network, *serial, inputs));
  expect_no_allocation(*program, inputs, outputs);
  return {outputs, program->plan()};
}

}  // namespace infer::test
