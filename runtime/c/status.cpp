#include <array>
#include <exception>

#include "c/boundary.h"

namespace infer::c {
namespace {

static_assert(static_cast<int>(ErrorCode::timed_out) + 1 == INFER_TIMED_OUT);

/// A plain array, so that it works in static destructors and after an allocation has failed.
thread_local std::array<char, 2048> last_message{};

infer_status keep(infer_status status, std::string_view message) {
  last_message[message.copy(last_message.data(), last_message.size() - 1)] = '\0';
  return status;
}

}  // namespace

infer_status current_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep(status_for(error.code()), error.what());
  } catch (const std::exception& error) {
    return keep(INFER_INTERNAL_ERROR, error.what());
  } catch (...) {
    return keep(INFER_INTERNAL_ERROR, "an unknown exception");
  }
}

}  // namespace infer::c

const char* infer_status_name(infer_status status) {
  if (status == INFER_OK) return "ok";
  if (status > INFER_TIMED_OUT) return "internal_error";
  return to_string(static_cast<infer::ErrorCode>(status - 1)).data();  // NOLINT: a literal.
}

const char* infer_error_message() { return infer::c::last_message.data(); }

const char* infer_version() { return INFER_VERSION; }
