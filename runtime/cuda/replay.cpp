#include "cuda/replay.h"

#include <algorithm>
#include <limits>

namespace infer::cuda {

Replay::Replay(const Device& device, void* workspace, Enqueue work, int repeats)
    : queue_(device.queue(workspace)), work_(std::move(work)), repeats_(repeats) {
  work_(queue_);
  device.finish();
  try {
    capture();
  } catch (const Fault& failure) {
    if (failure.kind() == Fault::Kind::fatal) throw;
  }
}

void Replay::launch() const {
  if (graph_) {
    check(cudaGraphLaunch(graph_.get(), queue_.stream), "run on the GPU");
  } else {
    enqueue_all();
  }
}

void Replay::enqueue_all() const {
  for (int i = 0; i < repeats_; ++i) work_(queue_);
}

void Replay::capture() {
  constexpr std::string_view action = "capture a CUDA graph";
  const auto end_capture = [&] {
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(queue_.stream, &graph), action);
    return Owned<cudaGraph_t, cudaGraphDestroy>(graph);
  };
  // Thread-local, so that the host program's other threads may go on using CUDA.
  check(cudaStreamBeginCapture(queue_.stream, cudaStreamCaptureModeThreadLocal), action);
  try {
    enqueue_all();
  } catch (...) {
    end_capture();
    throw;
  }
  graph_ = create<decltype(graph_)>(action, cudaGraphInstantiateWithFlags, end_capture().get(), 0);
}

double seconds_for(const Device& device, void* workspace, const Enqueue& work) {
  constexpr int repeats = 4;
  const Replay replay(device, workspace, work, repeats);
  const Event start = make_event(cudaEventDefault);
  const Event end = make_event(cudaEventDefault);
  float least = std::numeric_limits<float>::infinity();
  for (int round = 0; round < 2; ++round) {  // A graph's first launch also uploads it.
    device.record(start);
    replay.launch();
    device.record(end);
    device.wait(end);
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "time a step");
    least = std::min(least, milliseconds);
  }
  return least / 1e3 / repeats;
}

}  // namespace infer::cuda
