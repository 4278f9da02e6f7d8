#pragma once

#include <string_view>

#include "infer/model.h"

namespace infer {

/// Passes a message to the caller's callback, if there is one.
inline void log(const Options& options, LogLevel level, std::string_view message) {
  if (options.log) options.log(level, message);
}

}  // namespace infer
