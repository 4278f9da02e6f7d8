#pragma once

#include "infer/stop.h"

namespace infer {

/// The engine's side of StopWhen.
class StopCheck {
 public:
  /// Throws cancelled or timed_out if one of this thread's conditions holds.
  static void now();

  /// While it lives, no condition counts. For runs that the engine makes for its own ends.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    const StopWhen* paused_;
  };
};

}  // namespace infer
