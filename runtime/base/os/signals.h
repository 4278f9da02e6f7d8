// How a process is interrupted, and how it ends.
#pragma once

#include <chrono>
#include <memory>

namespace infer {

/// While this object lives, its thread blocks all signals but faults and SIGPROF. Threads that it
/// starts meanwhile inherit that mask for good, so a host program's signals go to the host's own
/// threads.
class BlockSignals {
 public:
  BlockSignals();
  BlockSignals(const BlockSignals&) = delete;
  BlockSignals& operator=(const BlockSignals&) = delete;
  ~BlockSignals();

 private:
  struct Mask;
  std::unique_ptr<Mask> saved_;
};

[[noreturn]] void sleep_for_ever();

// The rest changes the whole process, so only a program may call it, and never the library.

/// Handles SIGINT, SIGHUP, SIGPIPE and SIGTERM, unless they are ignored. Each signal still ends the
/// process, but only after every DeferSignals is destroyed and the confined children are stopped.
void end_tidily_on_signals();

/// Delays the end of the process by those signals. Hold one for as long as a temporary file exists
/// that Ctrl-C must not leave behind.
class DeferSignals {
 public:
  DeferSignals();
  DeferSignals(const DeferSignals&) = delete;
  DeferSignals& operator=(const DeferSignals&) = delete;
  ~DeferSignals();
};

// After these, a write to a closed pipe, or past the limit on file size, fails with an error and
// does not end the process.
void survive_closed_pipes();
void survive_file_size_limit();

/// Blocks SIGHUP, so that await_reload_request() receives it. Call this before any thread starts.
/// Windows has a named event in its place, and another that raises SIGTERM.
void hold_reload_requests();

/// Returns whether a request came in time.
bool await_reload_request(std::chrono::seconds time);
void request_reload();

}  // namespace infer
