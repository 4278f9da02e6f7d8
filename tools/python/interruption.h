// Stopping a run from Python: by a signal, an event or a timeout.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "infer/stop.h"

namespace infer::python {

namespace nb = nanobind;

/// Make it with the GIL held. While it lives, this thread's runs take the GIL every so often to ask
/// Python whether to stop. What Python raises then, such as KeyboardInterrupt, is left pending.
class Interruption {
 public:
  /// `event` is None, or has `is_set()`. It must outlive the interruption.
  explicit Interruption(nb::handle event = nb::none(), std::optional<double> timeout = {});

 private:
  bool poll();

  nb::handle event_;
  bool takes_signals_;
  bool has_stopped_;
  StopWhen::Clock::time_point next_poll_;
  StopWhen late_;
  StopWhen asked_;
};

}  // namespace infer::python
