// Working without Python's global lock.
#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

#include <mutex>
#include <string_view>
#include <utility>

#include "infer/model.h"

namespace infer::python {

/// Calls `body`, which may wait for the GIL. If the interpreter is exiting, Python before 3.14 ends
/// the thread there by unwinding it, and through C++ that aborts the process. So it sleeps instead.
template <typename Body>
auto surviving_exit(const Body& body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

/// While it lives, this thread may touch no Python object.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  /// Passes on what was logged meanwhile.
  ~ReleasedGil();

  /// For Options::log. The library holds its own locks there, so it must not wait for the GIL.
  static void log(LogLevel level, std::string_view message);

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <typename Body>
auto without_gil(const Body& body) {
  const ReleasedGil released;
  return body();
}

/// An object that is for one thread at a time. Python's threads take turns with it.
template <typename T>
class Exclusive {
 public:
  explicit Exclusive(T object) : object_(std::move(object)) {}

  template <typename Body>
  auto use(const Body& body) {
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
