#include "server/http/message.h"

#include <charconv>

#include "base/error.h"
#include "frontend/result.h"

namespace infer::server {
namespace {

int status_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::bad_argument:
    case ErrorCode::bad_input: return 400;
    case ErrorCode::limit_exceeded: return 413;
    case ErrorCode::bad_image: return 422;
    case ErrorCode::out_of_memory:
    case ErrorCode::cancelled:
    case ErrorCode::device_unavailable: return 503;
    case ErrorCode::timed_out: return 504;
    default: return 500;
  }
}

}  // namespace

std::string_view Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? std::string_view(found->second) : "";
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return decoded;
}

Refusal::Refusal(const Error& error)
    : Refusal(status_for(error.code()), code_of(error), error.what()) {}

Refusal Refusal::current() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const std::exception&) {
    return Refusal(current_error());
  }
}

}  // namespace infer::server
