// How a process is interrupted, and how it ends.
#pragma once

#include <chrono>
#include <memory>

namespace infer {

/// While this object lives, its thread takes no signal but those of its own faults. Threads that
/// start meanwhile never take any, so a host program's signals go to the host's own threads.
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

/// Takes over Ctrl-C, SIGHUP, SIGPIPE and SIGTERM, unless they are ignored. Each still ends the
/// process, but first waits for every DeferSignals, and ends the confined children.
void end_tidily_on_signals();

/// Hold this for as long as a file exists that Ctrl-C must not leave behind.
class DeferSignals {
 public:
  DeferSignals();
  DeferSignals(const DeferSignals&) = delete;
  DeferSignals& operator=(const DeferSignals&) = delete;
  ~DeferSignals();
};

// After these, such a write fails with an error, where it would have ended the process.
void survive_closed_pipes();
void survive_file_size_limit();

/// Makes SIGHUP wait for await_reload_request(). Call this before any thread starts.
void hold_reload_requests();

/// Returns whether a request came in time.
bool await_reload_request(std::chrono::seconds time);
void request_reload();

}  // namespace infer
