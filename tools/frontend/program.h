#pragma once

#include <functional>

namespace infer::cli {

enum class Status {
  done = 0,
  some_inputs_failed = 1,
  cannot_run = 2,
  device_unavailable = 3,
  try_again = 4,  ///< The system lacks something that it may have later.
  flagged = 5,    ///< A picture has the verdict of --fail-on, or a worse one.
};

/// Calls `body`, and returns the exit status. An exception from `body` is printed as one line.
int run_program(const std::function<Status()>& body);

}  // namespace infer::cli
