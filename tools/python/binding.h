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

#include <string_view>
#include <utility>

#include "gil.h"
#include "infer/infer.h"

namespace infer::python {

namespace nb = nanobind;

void bind_models(nb::module_& module);
void bind_pictures(nb::module_& module);
void bind_moderators(nb::module_& module);
void bind_options(nb::module_& module);

/// File names and names in models may hold bytes that are not UTF-8.
nb::str text(std::string_view bytes);

/// Calls a function or class that is written in Python.
template <typename... Arguments>
nb::object call(const char* module, const char* name, Arguments&&... arguments) {
  return surviving_exit([&] {
    return nb::module_::import_(module).attr(name)(std::forward<Arguments>(arguments)...);
  });
}

nb::object to_python(const Error& error);
nb::object to_python(const Placement& placement);

}  // namespace infer::python
