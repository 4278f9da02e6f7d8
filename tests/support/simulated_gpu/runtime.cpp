// The CUDA runtime. A kernel runs its body for every thread of its grid.
#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <typeinfo>

#include "cuda/kernels/kernel.h"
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

using Graph = std::deque<Work>;

/// Takes the kernel's argument, and the threads in its grid.
using Launch = Work (*)(const void* body, std::size_t threads, int block);

std::string demangled(const char* name) {
  char* text = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
  std::string result = text != nullptr ? text : "";
  std::free(text);
  return result;
}

/// Backwards, since no kernel may count on an order.
template <typename Body>
Work launch_of(const void* argument, std::size_t threads, [[maybe_unused]] int block) {
  const Body& body = *static_cast<const Body*>(argument);
  require(body.threads > 0 && threads >= std::size_t(body.threads), "the grid must cover the work");
  if constexpr (infer::cuda::has_team<Body>) {
    const int size = body.team.size();
    require(size <= 32 ? body.team.members == 1 || body.threads % 32 == 0
                       : size == block && body.threads % block == 0,
            "no thread may miss a shuffle or a barrier");
  }
  Machine::get().enter(typeid(Body).name());
  return [body] {
    for (int thread = body.threads - 1; thread >= 0; --thread) body(thread);
  };
}

template <typename... Bodies>
Launch find_launch(const std::string& kernel, const std::variant<Bodies...>* /*all*/) {
  for (const auto& [type, launch] : {std::pair(&typeid(Bodies), &launch_of<Bodies>)...}) {
    if (kernel.find("run<" + demangled(type->name())) != std::string::npos) return launch;
  }
  return nullptr;
}

template <typename... Bodies>
std::string idle_kernels(const std::variant<Bodies...>* /*all*/) {
  std::string names;
  for (const char* name : {typeid(Bodies).name()...}) {
    if (Machine::get().calls(name) == 0) names += demangled(name) + "\n";
  }
  return names;
}

std::map<const void*, Launch>& kernels() {
  static std::map<const void*, Launch> by_host_function;
  return by_host_function;
}

Stream& stream_of(cudaStream_t stream) { return object_of<Stream>(stream); }

template <typename Body>
cudaError_t allocating(const char* function, const Body& body) {
  return call<cudaError_t>(function, body, cudaErrorMemoryAllocation);
}

void allocate(Machine& machine, void** address, std::size_t bytes, Place place) {
  require(Machine::current_gpu() >= 0, "a GPU must be selected before memory is allocated");
  require(posix_memalign(address, 256, bytes) == 0, "the host must have the memory");
  machine.add(*address, place, bytes);
  if (place == Place::pinned) Machine::is_tuning() = false;  // A run need not upload anything.
}

cudaError_t release(void* address) {
  Machine& machine = Machine::get();
  const std::scoped_lock lock(machine.mutex);
  require(Machine::current_gpu() >= 0, "a GPU must be selected while memory is freed");
  for (Stream* stream : machine.streams) Machine::drain(*stream);
  machine.remove(address);
  std::free(address);
  return cudaSuccess;
}

}  // namespace

/// For the tests: the module's kernels that have not been launched, a line each.
SIMULATED const char* simulated_idle_kernels() {
  static std::string names;
  names = idle_kernels(static_cast<infer::cuda::Kernel*>(nullptr));
  return names.c_str();
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)

// nvcc's start-up code calls this for each kernel, with more arguments than matter here.
SIMULATED void __cudaRegisterFunction(void** /*module*/, const char* function, char* name) {
  kernels()[function] = find_launch(demangled(name), static_cast<infer::cuda::Kernel*>(nullptr));
}

SIMULATED cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block,
                                       void** arguments, std::size_t /*shared_bytes*/,
                                       cudaStream_t stream) {
  return call<cudaError_t>(__func__, [&](Machine& machine) {
    const Launch launch = kernels()[function];
    require(launch != nullptr && block.x % 32 == 0, "a known kernel must run in whole warps");
    machine.compute(stream_of(stream), 1,
                    launch(arguments[0], std::size_t{grid.x} * block.x, static_cast<int>(block.x)));
  });
}

SIMULATED cudaError_t cudaGetLastError() { return cudaSuccess; }

SIMULATED cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* /*total*/) {
  return call<cudaError_t>(
      __func__, [&](Machine& machine) { *free = machine.free_bytes().at(Machine::current_gpu()); });
}

SIMULATED cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  return allocating(__func__, [&](Machine& machine) {
    if (bytes > machine.free_bytes().at(Machine::current_gpu())) return cudaErrorMemoryAllocation;
    allocate(machine, address, bytes, Place::device);
    return cudaSuccess;
  });
}

SIMULATED cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return allocating(__func__,
                    [&](Machine& machine) { allocate(machine, address, bytes, Place::pinned); });
}

SIMULATED cudaError_t cudaFree(void* address) { return release(address); }
SIMULATED cudaError_t cudaFreeHost(void* address) { return release(address); }

SIMULATED cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return call<cudaError_t>(__func__, [&](Machine& machine) {
    require(machine.holds(Place::device, to, bytes), "a memset must stay in device memory");
    machine.submit(stream_of(stream), [=] { std::memset(to, value, bytes); });
    if (value != 0) Machine::is_tuning() = true;
  });
}

SIMULATED cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return call<cudaError_t>(__func__, [&](Machine& machine) {
    const bool up = kind == cudaMemcpyHostToDevice;
    require(machine.holds(Place::device, up ? to : from, bytes), "a copy must stay in bounds");
    const bool is_pinned = machine.holds(Place::pinned, up ? from : to, bytes);
    machine.submit(stream_of(stream), [=] { std::memcpy(to, from, bytes); });
    if (is_pinned) Machine::is_tuning() = false;
    if (!is_pinned || (up && machine.setting("eager", 0) != 0)) Machine::drain(stream_of(stream));
    if (!up || !is_pinned) return;
    machine.tallies["uploaded bytes"] += bytes;
    const auto is_busy = [](const Stream* other) { return !other->pending.empty(); };
    if (!is_busy(&stream_of(stream)) && std::ranges::any_of(machine.streams, is_busy)) {
      ++machine.tallies["overlapping uploads"];
    }
  });
}

SIMULATED cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return allocating(__func__, [&](Machine& machine) {
    *stream = make_handle<cudaStream_t>(machine, Stream{Machine::current_gpu()});
    machine.streams.push_back(&stream_of(*stream));
  });
}

SIMULATED cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::scoped_lock lock(Machine::get().mutex);
  std::erase(Machine::get().streams, &stream_of(stream));
  destroy<Stream>(stream);
  return cudaSuccess;
}

SIMULATED cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return allocating(__func__, [&](Machine& machine) {
    *event = make_handle<cudaEvent_t>(machine, Event{.is_timed = flags != cudaEventDisableTiming});
  });
}

SIMULATED cudaError_t cudaEventDestroy(cudaEvent_t event) {
  destroy<Event>(event);
  return cudaSuccess;
}

SIMULATED cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t stream) {
  return call<cudaError_t>(__func__, [&](Machine& machine) {
    const auto record = std::make_shared<Record>(Record{&stream_of(stream)});
    object_of<Event>(handle).last = record;
    require(!record->stream->captured, "nothing may be waited for during a capture");
    machine.submit(*record->stream, [record, &machine] {
      record->is_reached = true;
      record->microseconds = machine.clock_microseconds;
    });
  });
}

SIMULATED cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                          unsigned /*flags*/) {
  return call<cudaError_t>(__func__, [&](Machine& machine) {
    require(!stream_of(stream).captured, "a graph may not wait for what is outside it");
    if (const auto record = object_of<Event>(event).last) {
      machine.submit(stream_of(stream),
                     [record] { Machine::drain(*record->stream, &record->is_reached); });
    }
  });
}

SIMULATED cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call<cudaError_t>(__func__, [&](Machine& machine) {
    if (machine.setting("stalled", 0) != 0) return cudaErrorNotReady;
    const Record& record = *object_of<Event>(event).last;
    Machine::drain(*record.stream, &record.is_reached);
    return cudaSuccess;
  });
}

SIMULATED cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start,
                                           cudaEvent_t end) {
  return call<cudaError_t>(__func__, [&](Machine&) {
    const auto& [first, last] = std::pair(object_of<Event>(start), object_of<Event>(end));
    require(first.is_timed && last.is_timed, "only timing events have a time");
    *milliseconds = static_cast<float>((last.last->microseconds - first.last->microseconds) / 1e3);
  });
}

SIMULATED cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return call<cudaError_t>(__func__, [&](Machine&) {
    require(!stream_of(stream).captured, "a capture must end before the next");
    stream_of(stream).captured.emplace();
  });
}

SIMULATED cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::scoped_lock lock(Machine::get().mutex);
  const Graph captured = std::exchange(stream_of(stream).captured, {}).value();
  return allocating(
      __func__, [&](Machine& machine) { *graph = make_handle<cudaGraph_t>(machine, captured); });
}

SIMULATED cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                                    unsigned long long /*flags*/) {
  return allocating(__func__, [&](Machine& machine) {
    *executable = make_handle<cudaGraphExec_t>(machine, object_of<Graph>(graph));
  });
}

SIMULATED cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return call<cudaError_t>(__func__, [&](Machine& machine) {
    require(!stream_of(stream).captured, "a run must not fall into another thread's capture");
    for (const Work& work : object_of<Graph>(graph)) machine.submit(stream_of(stream), work);
  });
}

SIMULATED cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  destroy<Graph>(graph);
  return cudaSuccess;
}

SIMULATED cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  destroy<Graph>(graph);
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
