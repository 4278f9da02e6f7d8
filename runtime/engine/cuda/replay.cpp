#include "engine/cuda/replay.h"

#include <algorithm>
#include <chrono>

namespace infer::cuda {
namespace {

constexpr std::string_view capturing = "capture a CUDA graph";

using Nodes = std::vector<CUgraphNode>;

/// The nodes that the next captured launch would wait for. Nothing if the stream is not capturing.
std::optional<Nodes> capture_front(CUstream stream) {
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  std::size_t count = 0;
  check(cu().capture_info(stream, &status, nullptr, nullptr, &nodes, &count), capturing);
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return std::nullopt;
  return Nodes(nodes, nodes + count);
}

void set_capture_front(CUstream stream, Nodes nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  check(cu().update_capture_dependencies(stream, nodes.data(), nodes.size(),
                                         CU_STREAM_SET_CAPTURE_DEPENDENCIES),
        capturing);
}

struct Timing {
  double on_gpu;   ///< From before the first launch to the end of the work.
  double on_host;  ///< The host's time to queue the launches.
};

template <typename Launch>
Timing time(const Device& device, const Launch& launch) {
  using Clock = std::chrono::steady_clock;
  const Event start = make_event(CU_EVENT_DEFAULT);
  const Event end = make_event(CU_EVENT_DEFAULT);
  const auto began = Clock::now();
  record(start, device.queue().stream);
  launch();
  record(end, device.queue().stream);
  const std::chrono::duration<double> on_host = Clock::now() - began;
  device.wait(end);
  float milliseconds = 0;
  check(cu().elapsed_time(&milliseconds, start.get(), end.get()), "time a step");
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
    check(cu().cuGraphLaunch(graph_.get(), queue_.stream), "run on the GPU");
  } else {
    enqueue_all();
  }
}

void Replay::enqueue_all() const {
  for (int i = 0; i < repeats_; ++i) work_(queue_);
}

void Replay::capture() {
  const auto end_capture = [&] {
    CUgraph graph = nullptr;
    check(cu().cuStreamEndCapture(queue_.stream, &graph), capturing);
    return Owned<CUgraph, &DriverApi::cuGraphDestroy>(graph);
  };
  // Thread-local, so that the host program's other threads may go on using CUDA.
  check(cu().cuStreamBeginCapture_v2(queue_.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
        capturing);
  try {
    enqueue_all();
  } catch (...) {
    end_capture();
    throw;
  }
  graph_ =
      create<decltype(graph_)>(capturing, cu().cuGraphInstantiateWithFlags, end_capture().get(), 0);
}

Enqueue side_by_side(std::vector<Enqueue> steps, Order order) {
  return [steps = std::move(steps), order = std::move(order)](const Queue& queue) {
    const std::optional<Nodes> start = capture_front(queue.stream);
    std::vector<Nodes> ends;
    for (std::size_t step = 0; step < steps.size(); ++step) {
      if (start) {
        Nodes awaited = order.predecessors(step).empty() ? *start : Nodes{};
        for (const std::size_t earlier : order.predecessors(step)) {
          awaited.insert(awaited.end(), ends[earlier].begin(), ends[earlier].end());
        }
        set_capture_front(queue.stream, std::move(awaited));
      }
      steps[step](queue);
      if (start) ends.push_back(capture_front(queue.stream).value_or(Nodes{}));
    }
  };
}

double least_seconds_of_first_run(const Device& device, const Queue& queue, const Enqueue& work) {
  const Timing timing = time(device, [&] { work(queue); });
  return std::max(timing.on_gpu - timing.on_host, 0.0);
}

// Timing plain launches would measure the host, so this replays a graph. A graph's first launch
// also uploads it, which matters only for short work, so short work is timed twice.
double seconds_for(const Device& device, const Queue& queue, const Enqueue& work,
                   double first_run) {
  constexpr double long_run = 1e-3;
  constexpr double short_run = 30e-6;  // An event's time is good to about a microsecond.
  const int repeats = first_run > long_run ? 1 : first_run > short_run ? 4 : 16;
  const Replay replay(queue, work, repeats);
  const auto round = [&] { return time(device, [&] { replay.launch(); }).on_gpu / repeats; };
  const double seconds = round();
  return seconds > long_run ? seconds : std::min(seconds, round());
}

}  // namespace infer::cuda
