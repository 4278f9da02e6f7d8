#include "cuda/replay.h"

#include <algorithm>
#include <chrono>

namespace infer::cuda {
namespace {

struct Timing {
  double on_gpu;   ///< From before the first launch to the end of the work.
  double on_host;  ///< Of the launches.
};

template <typename Launch>
Timing time(const Device& device, const Launch& launch) {
  using Clock = std::chrono::steady_clock;
  const Event start = make_event(cudaEventDefault);
  const Event end = make_event(cudaEventDefault);
  const auto began = Clock::now();
  record(start, device.queue().stream);
  launch();
  record(end, device.queue().stream);
  const std::chrono::duration<double> on_host = Clock::now() - began;
  device.wait(end);
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "time a step");
  return {milliseconds / 1e3, on_host.count()};
}

}  // namespace

// Another thread's wait for the whole device can spoil a capture, so it gets more than one try.
Replay::Replay(const Queue& queue, Enqueue work, int repeats)
    : queue_(queue), work_(std::move(work)), repeats_(repeats) {
  for (int tries = 0; tries < 3 && !graph_; ++tries) {
    try {
      capture();
      failure_.clear();
    } catch (const Fault& fault) {
      if (fault.kind() == Fault::Kind::fatal) throw;
      failure_ = fault.what();
    }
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

double least_seconds_of_first_run(const Device& device, const Queue& queue, const Enqueue& work) {
  const Timing timing = time(device, [&] { work(queue); });
  return std::max(timing.on_gpu - timing.on_host, 0.0);
}

// Plain launches would measure the host, so it replays a graph. A graph's first launch also uploads
// it, which matters only beside short work.
double seconds_for(const Device& device, const Queue& queue, const Enqueue& work,
                   double first_run) {
  constexpr double long_run = 1e-3;
  const int repeats = first_run > long_run ? 1 : 4;
  const Replay replay(queue, work, repeats);
  const auto round = [&] { return time(device, [&] { replay.launch(); }).on_gpu / repeats; };
  const double seconds = round();
  return seconds > long_run ? seconds : std::min(seconds, round());
}

}  // namespace infer::cuda
