#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "infer/export.h"

namespace infer {

enum class ErrorCode {
  bad_argument,        ///< An option is out of range, or a call breaks its contract.
  io_error,            ///< A file cannot be opened, read or written.
  bad_model,           ///< The file is not a whole, valid ONNX model.
  unsupported_model,   ///< The model is valid but needs something that infer lacks.
  bad_config,          ///< Labels or preprocessing are malformed or do not fit the model.
  bad_input,           ///< A tensor is malformed or does not fit the model.
  bad_image,           ///< The bytes are not a picture that can be decoded.
  bad_output,          ///< The model's scores are NaN or infinite.
  limit_exceeded,      ///< An input is past a stated limit.
  out_of_memory,       ///< The system refused memory, a thread or a descriptor.
  device_unavailable,  ///< The demanded device cannot be used.
  internal_error,      ///< A fault of infer itself.
  cancelled,           ///< A run was stopped on request. See StopWhen.
  timed_out,           ///< A run passed its deadline.
};

/// The enumerator's own name, such as "bad_image".
INFER_API std::string_view to_string(ErrorCode code) noexcept;

/// The one exception that infer throws. Its message names the file, node or limit at fault.
class INFER_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace infer
