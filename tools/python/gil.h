// Working without Python's global lock.
#pragma once

#include <Python.h>
#include <cxxabi.h>

#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include "base/os/signals.h"
#include "infer/error.h"
#include "infer/model.h"
#include "interruption.h"

namespace infer::python {

/// Calls `body`, which may wait for the GIL. If the interpreter is exiting, Python before 3.14 ends
/// the thread there by unwinding it, and through C++ that aborts the process. So it sleeps instead.
template <typename Body>
auto surviving_exit(const Body& body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    sleep_for_ever();
  }
}

/// While it lives, this thread may touch no Python object.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    surviving_exit([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// For Options::log. The library holds its own locks there, so it must not wait for the GIL.
void hold_message(LogLevel level, std::string_view message);

/// Gives this thread's held messages to Python's log. Throws what a signal's handler raises, or has
/// raised during the work.
void pass_messages_on();

template <typename Body>
auto without_gil(const Body& body) {
  if constexpr (std::is_void_v<decltype(body())>) {
    without_gil([&] { return body(), true; });
  } else {
    std::optional<decltype(body())> result;
    try {
      const ReleasedGil released;
      result.emplace(body());
    } catch (const Error&) {
      pass_messages_on();
      throw;
    }
    pass_messages_on();
    return std::move(*result);
  }
}

/// An object that is for one thread at a time. Python's threads take turns with it.
template <typename T>
class Exclusive {
 public:
  explicit Exclusive(T object) : object_(std::move(object)) {}

  /// A run within `body` stops as Interruption says.
  template <typename Body>
  auto use(const Body& body, nb::handle event = nb::none(), std::optional<double> timeout = {}) {
    const Interruption interruption(event, timeout);
    return without_gil([&] {
      const std::scoped_lock lock(mutex_);
      return body(object_);
    });
  }

  /// For what any thread may call at any time.
  [[nodiscard]] const T& shared() const { return object_; }

 private:
  std::mutex mutex_;
  T object_;
};

}  // namespace infer::python
