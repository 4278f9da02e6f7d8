// How a command ends on Ctrl-C and the like: with no draft and no decoder left behind.
#pragma once

namespace infer::cli {

/// Takes over SIGHUP, SIGINT, SIGPIPE and SIGTERM, unless they are ignored. Each still ends the
/// process, as it would have.
void end_tidily_on_signals();

/// While any of these lives, such a signal waits. Hold one for as long as a draft exists.
class DeferSignals {
 public:
  DeferSignals();
  DeferSignals(const DeferSignals&) = delete;
  DeferSignals& operator=(const DeferSignals&) = delete;
  ~DeferSignals();
};

}  // namespace infer::cli
