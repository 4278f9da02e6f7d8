#include "server/http/message.h"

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
    case ErrorCode::device_unavailable: return 503;
    default: return 500;
  }
}

}  // namespace

std::string_view Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? std::string_view(found->second) : "";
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
