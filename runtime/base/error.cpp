#include "infer/error.h"

namespace infer {

std::string_view to_string(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::bad_argument: return "bad_argument";
    case ErrorCode::io_error: return "io_error";
    case ErrorCode::bad_model: return "bad_model";
    case ErrorCode::unsupported_model: return "unsupported_model";
    case ErrorCode::bad_config: return "bad_config";
    case ErrorCode::bad_input: return "bad_input";
    case ErrorCode::bad_image: return "bad_image";
    case ErrorCode::bad_output: return "bad_output";
    case ErrorCode::limit_exceeded: return "limit_exceeded";
    case ErrorCode::out_of_memory: return "out_of_memory";
    case ErrorCode::device_unavailable: return "device_unavailable";
    case ErrorCode::internal_error: return "internal_error";
    case ErrorCode::cancelled: return "cancelled";
    case ErrorCode::timed_out: return "timed_out";
  }
  return "unknown";
}

}  // namespace infer
