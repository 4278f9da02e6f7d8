// A GPU that computes on the host. Preloaded, it stands in for the driver, NVML, cuBLASLt and
// the running half of cuDNN, so the module under test is the one that ships. Real cuDNN still does
// the planning. Work runs only when it is waited for, the branches of a graph run in hostile
// orders, and misuse aborts.
//
// SIMULATED_GPU holds settings, as words of the form NAME=VALUE:
//
//   free=6144:512     a GPU for each number, with that many MiB free; or /a/file that holds this
//   driver=12020      the CUDA version that the driver supports
//   architecture=86   cuDNN plans for an RTX 2060 at 75, an RTX 3060 at 86, and else an H100
//   engines=0         cuDNN's heuristics return nothing
//   error=1           cuDNN adds this to every result
//   cublas_cost=1     microseconds; a convolution takes 10 to 20
//   engine11_cost=9e6 the same for one of cuDNN's engines
//   engine11_status=5000  what that engine returns whenever it is run
//   watch_fp16_cost=5 the same for one of our kernels, which otherwise take 1
//   loading=5000      the microseconds for which a plan's first run holds up the host
//   spared=65536      fewer bytes than this do not count as a call of cuMemAlloc
//   stalled=1         no wait for the GPU ends
//   eager=1           a copy from pinned memory runs as soon as its stream allows
//   FUNCTION=WHAT@N   the Nth call fails. "@N+" is from then on, and without "@" all fail.
//                     WHAT is a status, abort, hang or kill. FUNCTION may be "allocation", for any
//                     that does, or "plan", for the building of one by cuDNN.
//
// The ReLUs of cuDNN and cuBLAS turn a NaN into 0, as the real ones may.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#define SIMULATED extern "C" __attribute__((visibility("default")))

namespace infer::test::simulated {

using Work = std::function<void()>;

/// A node's handle is its place in the graph.
struct Node {
  Work work;
  std::vector<std::uintptr_t> predecessors;
};

struct Capture {
  std::vector<Node> nodes;
  std::vector<std::uintptr_t> front;  ///< What the next node will wait for.
};

struct Stream {
  int gpu = 0;
  std::deque<Work> pending{};
  std::optional<Capture> captured{};
};

class __attribute__((visibility("default"))) Machine {
 public:
  static Machine& get();

  // For the tests.

  /// Replaces the settings, and forgets the calls so far and a dead context.
  void configure(const std::string& settings);
  /// A kernel counts under its name each time that it computes, and an engine as "engine11".
  [[nodiscard]] int calls(const std::string& function);
  [[nodiscard]] std::size_t bytes_in_use();
  [[nodiscard]] std::size_t peak_bytes() const { return peak_bytes_; }
  /// The sum for "uploaded bytes", which are those from pinned memory, "overlapping uploads",
  /// "runs" of graphs outside tuning, or "overtakings" by one branch of another.
  [[nodiscard]] std::size_t tally(const std::string& what);
  /// Allocations, handles, streams, events, graphs and descriptors.
  [[nodiscard]] std::size_t live_objects();

  // For the libraries, which hold `mutex`.

  /// Counts a call, and returns the status that the settings give it. An allocating function
  /// passes its status for being out of memory.
  int enter(const char* function, int out_of_memory = 0);
  [[nodiscard]] double setting(const std::string& name, double fallback) const;
  [[nodiscard]] std::vector<std::size_t> free_bytes() const;

  enum class Place { object, device, pinned };
  void add(const void* address, Place place = Place::object, std::size_t bytes = 0);
  void remove(const void* address);
  [[nodiscard]] bool holds(Place place, const void* address, std::size_t bytes) const;

  void submit(Stream& stream, Work work);
  /// Arithmetic. What a thread launches while it is tuning is skipped, which makes tuning quick.
  void compute(Stream& stream, double microseconds, Work work);
  /// Runs the stream's work, all of it or until `*stop` is set.
  static void drain(Stream& stream, const bool* stop = nullptr);

  /// The calling thread's, or -1.
  static int& current_gpu();
  /// Whether the calling thread has filled an arena with NaNs, and kept the GPU selected since.
  static bool& is_tuning();

  std::recursive_mutex mutex;
  std::vector<Stream*> streams;
  std::map<std::string, std::size_t> tallies;
  double clock_microseconds = 0;
  int fatal_status = 0;

 private:
  struct Region {
    Place place;
    std::size_t bytes;
    int gpu;
  };

  Machine();
  bool strikes(const std::string& name);

  std::map<std::string, std::string> settings_;
  std::map<std::string, int> calls_;
  std::map<const void*, Region> live_;
  std::size_t peak_bytes_ = 0;
  bool skips_arithmetic_ = false;  ///< Of the work that is running.
};

/// Aborts unless the caller has kept a rule of the real libraries.
void require(bool condition, std::string_view rule);

/// What tensor cores make of a float.
float to_tf32(float value);

/// Runs `body(machine)` under the lock, unless the settings fail the call.
template <typename Status, typename Body>
Status call(const char* function, const Body& body, int out_of_memory = 0) {
  Machine& machine = Machine::get();
  const std::scoped_lock lock(machine.mutex);
  if (const int status = machine.enter(function, out_of_memory)) return static_cast<Status>(status);
  if constexpr (std::is_void_v<decltype(body(machine))>) {
    body(machine);
    return Status{};
  } else {
    return body(machine);
  }
}

/// A handle is a pointer to our own object.
template <typename Handle, typename Object>
Handle make_handle(Machine& machine, Object object) {
  require(Machine::current_gpu() >= 0, "a GPU must be selected before anything is created");
  auto* address = new Object(std::move(object));
  machine.add(address);
  return reinterpret_cast<Handle>(address);
}

template <typename Object>
Object& object_of(void* handle) {
  require(Machine::get().holds(Machine::Place::object, handle, 0), "the handle must be alive");
  return *static_cast<Object*>(handle);
}

template <typename Object>
void destroy(void* handle) {
  Machine& machine = Machine::get();
  const std::scoped_lock lock(machine.mutex);
  require(Machine::current_gpu() >= 0, "a GPU must be selected while anything is destroyed");
  Object* object = &object_of<Object>(handle);
  machine.remove(handle);
  delete object;
}

}  // namespace infer::test::simulated
