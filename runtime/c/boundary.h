// What the functions of the C interface share.
#pragma once

#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "infer/c.h"
#include "infer/model.h"
#include "options/table.h"

struct infer_model {  // NOLINT(readability-identifier-naming)
  infer::Model model;
  std::vector<infer_tensor_info> inputs;
  std::vector<infer_tensor_info> outputs;
};

namespace infer::c {

inline infer_status status_for(ErrorCode code) {
  return static_cast<infer_status>(static_cast<int>(code) + 1);
}

/// Stores the message of the current exception for infer_error_message(), and returns its status.
infer_status current_failure() noexcept;

/// Calls `body`, and lets no exception into C.
template <typename Body>
infer_status status_of(const Body& body) noexcept {
  try {
    guarded(body);
    return INFER_OK;
  } catch (...) {
    return current_failure();
  }
}

template <typename T>
T* given(T* argument, std::string_view name) {
  if (argument == nullptr) fail(ErrorCode::bad_argument, "'{}' is NULL", name);
  return argument;
}

inline Bytes contents(const void* picture, std::size_t size) {
  return {size > 0 ? given(picture, "picture") : "", size};
}

/// `settings` is NULL, or ends with NULL.
inline void apply_all(const options::Table& table, const char* const* settings) {
  for (; settings != nullptr && *settings != nullptr; ++settings) options::apply(table, *settings);
}

/// Sets `*handle` to what `make` returns, or to NULL if that throws.
template <typename Handle, typename Make>
infer_status create(Handle** handle, const Make& make) noexcept {
  return status_of([&] {
    *given(handle, "the place for the handle") = nullptr;
    *handle = std::make_unique<Handle>(make()).release();
  });
}

/// Converts a C enumerator to C++, and checks its range. Both enumerations are in the same order.
template <typename Enum, typename Value>
Enum enumerator(const Value& from_c, Enum last, std::string_view name) {
  int number = 0;  // C may store any int, which C++ may not read as the enumeration.
  std::memcpy(&number, &from_c, sizeof number);
  if (number < 0 || number > static_cast<int>(last)) {
    fail(ErrorCode::bad_argument, "the {} cannot be {}", name, number);
  }
  return static_cast<Enum>(number);
}

/// The caller's options, or the defaults for NULL.
template <typename Options>
Options checked(const Options* options) {
  if (options != nullptr && options->size != sizeof *options) {
    fail(ErrorCode::bad_argument, "the options' size field must be their sizeof, {}, not {}",
         sizeof *options, options->size);
  }
  return options != nullptr ? *options : Options{};
}

/// Fills `placement` from `now`. Its strings point into `kept`, which takes over `now`.
inline void report(Placement now, Placement& kept, infer_placement* placement) {
  kept = std::move(now);
  *given(placement, "placement") = {kept.device.c_str(), kept.reason.c_str()};
}

}  // namespace infer::c
