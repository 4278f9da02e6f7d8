// Amounts of memory in messages.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace infer {

inline std::string size_text(std::size_t bytes) {
  const double count = static_cast<double>(bytes) / (1U << 20U);
  return count < 0.1 ? fmt::format("{} bytes", bytes) : fmt::format("{:.1f} MiB", count);
}

[[noreturn]] inline void fail_past_limit(std::string_view subject, std::size_t bytes,
                                         std::size_t limit, std::string_view limited) {
  fail(ErrorCode::limit_exceeded, "{} takes {}, past the limit of {} on {}", subject,
       size_text(bytes), size_text(limit), limited);
}

}  // namespace infer
