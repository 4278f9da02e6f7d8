// The driver's memory, streams, events and graphs.
#include <cuda.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <utility>

#include "support/simulated_gpu/machine.h"

using namespace infer::test::simulated;
using Place = Machine::Place;

namespace {

struct Record {
  Stream* stream = nullptr;
  bool is_reached = false;
  double microseconds = 0;
};

struct Event {
  std::shared_ptr<Record> last{};
  bool is_timed = false;
};

using Graph = std::vector<Node>;

Stream& stream_of(CUstream stream) { return object_of<Stream>(stream); }

template <typename Body>
CUresult allocating(const char* function, const Body& body) {
  return call<CUresult>(function, body, CUDA_ERROR_OUT_OF_MEMORY);
}

void* allocate(Machine& machine, std::size_t bytes, Place place) {
  require(Machine::current_gpu() >= 0, "a GPU must be selected before memory is allocated");
  void* address = nullptr;
  require(posix_memalign(&address, 256, bytes) == 0, "the host must have the memory");
  machine.add(address, place, bytes);
  return address;
}

CUresult release(void* address) {
  Machine& machine = Machine::get();
  const std::scoped_lock lock(machine.mutex);
  require(Machine::current_gpu() >= 0, "a GPU must be selected while memory is freed");
  for (Stream* stream : machine.streams) Machine::drain(*stream);
  machine.remove(address);
  std::free(address);
  return CUDA_SUCCESS;
}

/// Any order that keeps the graph's edges. With an even seed it takes the last node that is ready,
/// so each branch overtakes all that were captured before it. With an odd seed it takes any.
void submit_in_hostile_order(Machine& machine, Stream& stream, const Graph& graph, unsigned seed) {
  std::vector<std::vector<std::size_t>> successors(graph.size());
  std::vector<std::size_t> awaited;
  std::vector<std::size_t> ready;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    for (const std::uintptr_t earlier : graph[node].predecessors)
      successors[earlier].push_back(node);
    if (awaited.emplace_back(graph[node].predecessors.size()) == 0) ready.push_back(node);
  }
  std::minstd_rand random(seed);
  while (!ready.empty()) {
    const auto next = seed % 2 == 0
                          ? std::ranges::max_element(ready)
                          : ready.begin() + static_cast<std::ptrdiff_t>(random() % ready.size());
    const std::size_t node = *next;
    machine.tallies["overtakings"] += node != std::ranges::min(ready) ? 1 : 0;
    ready.erase(next);
    machine.submit(stream, graph[node].work);
    for (const std::size_t later : successors[node]) {
      if (--awaited[later] == 0) ready.push_back(later);
    }
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

SIMULATED CUresult cuMemGetInfo_v2(std::size_t* free, std::size_t* /*total*/) {
  return call<CUresult>("cuMemGetInfo", [&](Machine& machine) {
    *free = machine.free_bytes().at(Machine::current_gpu());
  });
}

SIMULATED CUresult cuMemAlloc_v2(CUdeviceptr* address, std::size_t bytes) {
  const std::scoped_lock lock(Machine::get().mutex);
  const bool is_spared = static_cast<double>(bytes) < Machine::get().setting("spared", 0);
  return allocating(is_spared ? "small allocation" : "cuMemAlloc", [&](Machine& machine) {
    if (bytes > machine.free_bytes().at(Machine::current_gpu())) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = std::bit_cast<CUdeviceptr>(allocate(machine, bytes, Place::device));
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuMemHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return allocating(__func__,
                    [&](Machine& machine) { *address = allocate(machine, bytes, Place::pinned); });
}

SIMULATED CUresult cuMemFree_v2(CUdeviceptr address) {
  return release(std::bit_cast<void*>(address));
}
SIMULATED CUresult cuMemFreeHost(void* address) { return release(address); }

SIMULATED CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, std::size_t bytes,
                                   CUstream stream) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    auto* to = std::bit_cast<void*>(address);
    require(machine.holds(Place::device, to, bytes), "a memset must stay in device memory");
    machine.submit(stream_of(stream), [=] { std::memset(to, value, bytes); });
    Machine::is_tuning() = true;
  });
}

SIMULATED CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr address, const void* from, std::size_t bytes,
                                        CUstream stream) {
  return call<CUresult>("cuMemcpyHtoDAsync", [&](Machine& machine) {
    auto* to = std::bit_cast<void*>(address);
    require(machine.holds(Place::device, to, bytes), "a copy must stay in bounds");
    const bool is_pinned = machine.holds(Place::pinned, from, bytes);
    machine.submit(stream_of(stream), [=] { std::memcpy(to, from, bytes); });
    if (!is_pinned || machine.setting("eager", 0) != 0) Machine::drain(stream_of(stream));
    if (!is_pinned) return;
    machine.tallies["uploaded bytes"] += bytes;
    const auto is_busy = [](const Stream* other) { return !other->pending.empty(); };
    if (!is_busy(&stream_of(stream)) && std::ranges::any_of(machine.streams, is_busy)) {
      ++machine.tallies["overlapping uploads"];
    }
  });
}

SIMULATED CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return allocating(__func__, [&](Machine& machine) {
    *stream = make_handle<CUstream>(machine, Stream{Machine::current_gpu()});
    machine.streams.push_back(&stream_of(*stream));
  });
}

SIMULATED CUresult cuStreamDestroy_v2(CUstream stream) {
  const std::scoped_lock lock(Machine::get().mutex);
  std::erase(Machine::get().streams, &stream_of(stream));
  destroy<Stream>(stream);
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return allocating(__func__, [&](Machine& machine) {
    *event = make_handle<CUevent>(machine, Event{.is_timed = flags != CU_EVENT_DISABLE_TIMING});
  });
}

SIMULATED CUresult cuEventDestroy_v2(CUevent event) {
  destroy<Event>(event);
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    const auto record = std::make_shared<Record>(Record{&stream_of(stream)});
    object_of<Event>(handle).last = record;
    require(!record->stream->captured, "nothing may be waited for during a capture");
    machine.submit(*record->stream, [record, &machine] {
      record->is_reached = true;
      record->microseconds = machine.clock_microseconds;
    });
  });
}

SIMULATED CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    require(!stream_of(stream).captured, "a graph may not wait for what is outside it");
    if (const auto record = object_of<Event>(event).last) {
      machine.submit(stream_of(stream),
                     [record] { Machine::drain(*record->stream, &record->is_reached); });
    }
  });
}

SIMULATED CUresult cuEventQuery(CUevent event) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    if (machine.setting("stalled", 0) != 0) return CUDA_ERROR_NOT_READY;
    const Record& record = *object_of<Event>(event).last;
    Machine::drain(*record.stream, &record.is_reached);
    return CUDA_SUCCESS;
  });
}

// The header renames these two to later versions.
#undef cuEventElapsedTime
#undef cuStreamUpdateCaptureDependencies

SIMULATED CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call<CUresult>(__func__, [&](Machine&) {
    const auto& [first, last] = std::pair(object_of<Event>(start), object_of<Event>(end));
    require(first.is_timed && last.is_timed, "only timing events have a time");
    *milliseconds = static_cast<float>((last.last->microseconds - first.last->microseconds) / 1e3);
  });
}

SIMULATED CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes,
                                                     std::size_t count, unsigned flags) {
  require(flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES, "only replacing the front is simulated");
  return call<CUresult>(__func__, [&](Machine&) {
    const auto* numbers = reinterpret_cast<const std::uintptr_t*>(nodes);
    stream_of(stream).captured.value().front.assign(numbers, numbers + count);
  });
}

SIMULATED CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status,
                                             cuuint64_t* /*id*/, CUgraph* /*graph*/,
                                             const CUgraphNode** nodes, std::size_t* count) {
  return call<CUresult>("cuStreamGetCaptureInfo", [&](Machine&) {
    const std::optional<Capture>& capture = stream_of(stream).captured;
    *status = capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (!capture) return;
    *nodes = reinterpret_cast<const CUgraphNode*>(capture->front.data());
    *count = capture->front.size();
  });
}

SIMULATED CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return call<CUresult>("cuStreamBeginCapture", [&](Machine&) {
    require(!stream_of(stream).captured, "a capture must end before the next");
    stream_of(stream).captured.emplace();
  });
}

SIMULATED CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  const std::scoped_lock lock(Machine::get().mutex);
  const Capture capture = std::exchange(stream_of(stream).captured, {}).value();
  std::vector<bool> is_joined(capture.nodes.size());
  for (const std::uintptr_t node : capture.front) is_joined[node] = true;
  for (const Node& node : capture.nodes) {
    for (const std::uintptr_t earlier : node.predecessors) is_joined[earlier] = true;
  }
  require(std::ranges::count(is_joined, false) == 0, "every branch must be joined at the end");
  return allocating(
      __func__, [&](Machine& machine) { *graph = make_handle<CUgraph>(machine, capture.nodes); });
}

SIMULATED CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                               unsigned long long /*flags*/) {
  return allocating(__func__, [&](Machine& machine) {
    *executable = make_handle<CUgraphExec>(machine, object_of<Graph>(graph));
  });
}

SIMULATED CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    require(!stream_of(stream).captured, "a run must not fall into another thread's capture");
    const auto seed = static_cast<unsigned>(Machine::is_tuning() ? 0 : machine.tallies["runs"]++);
    submit_in_hostile_order(machine, stream_of(stream), object_of<Graph>(graph), seed);
  });
}

SIMULATED CUresult cuGraphDestroy(CUgraph graph) {
  destroy<Graph>(graph);
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuGraphExecDestroy(CUgraphExec graph) {
  destroy<Graph>(graph);
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
