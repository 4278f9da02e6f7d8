// What the parts of the Python module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <string_view>
#include <utility>

#include "infer/infer.h"

namespace infer::python {

namespace nb = nanobind;

void bind_models(nb::module_& module);
void bind_pictures(nb::module_& module);

/// File names and names in models may hold bytes that are not UTF-8.
nb::str text(std::string_view bytes);

/// An instance of one of the classes in infer/_types.py.
template <typename... Fields>
nb::object record(const char* type, Fields&&... fields) {
  return nb::module_::import_("infer._types").attr(type)(std::forward<Fields>(fields)...);
}

nb::object to_python(const Error& error);
nb::object to_python(const Placement& placement);

/// Every call into the library goes through this. The library logs while it holds its own locks,
/// and logging takes the GIL, so a caller that held the GIL could deadlock.
template <typename Body>
auto without_gil(const Body& body) {
  const nb::gil_scoped_release release;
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
