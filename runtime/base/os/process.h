#pragma once

#include <chrono>
#include <csignal>
#include <string>
#include <vector>

namespace infer {

/// While it lives, this thread takes no signal but those of its own faults. The threads that it
/// starts meanwhile never will, so the host's signals go to the host's threads.
class BlockSignals {
 public:
  BlockSignals();
  BlockSignals(const BlockSignals&) = delete;
  BlockSignals& operator=(const BlockSignals&) = delete;
  ~BlockSignals();

 private:
  sigset_t saved_{};
};

struct ChildResult {
  std::string output;  ///< Standard output and standard error together.
  bool timed_out = false;
  int signal = 0;  ///< The one that ended it. 0 if none did, or if the host program reaped it.
};

/// Runs the program `command[0]` with an empty input, and kills it if it prints nothing for as long
/// as `patience`. Throws io_error if it cannot start.
ChildResult run_child(std::vector<std::string> command, std::chrono::milliseconds patience);

}  // namespace infer
