// Raising infer::Error, and adding context to it on its way up.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <filesystem>
#include <new>
#include <string_view>
#include <utility>

#include "base/float_mode.h"
#include "infer/error.h"

namespace infer {

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

/// Calls `body` in the standard floating-point mode, and turns std::bad_alloc into an Error. Every
/// public entry point goes through this.
template <typename Body>
decltype(auto) guarded(Body&& body) {
  const FloatMode float_mode;
  try {
    return body();
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::out_of_memory, "out of memory");
  }
}

/// Calls `body`. An Error from it gains the prefix "`subject`: ".
template <typename Body>
decltype(auto) about(std::string_view subject, Body&& body) {
  try {
    return guarded(body);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", subject, error.what());
  }
}

template <typename Body>
decltype(auto) about(const std::same_as<std::filesystem::path> auto& file, Body&& body) {
  return about(guarded([&] { return file.string(); }), body);
}

/// The exception that is being handled, as an Error.
inline Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::internal_error, error.what()};
  }
}

}  // namespace infer
