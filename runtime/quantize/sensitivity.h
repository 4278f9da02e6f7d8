// Which layers can be integers, judged by running the very files that would be written.
#pragma once

#include "quantize/weights.h"

namespace infer::quantize {

struct Selection {
  std::vector<IntegerLayer> integer;
  std::vector<Layer> sensitive{};  ///< The worst first.
  double drift = 0;
};

/// Takes the fewest layers out of `layers` that bring the drift down to `max_drift`, and at most a
/// quarter. `network` must describe its preprocessing.
Selection select_layers(const Network& network, std::vector<IntegerLayer> layers,
                        const Quantizations& quantizations, double max_drift,
                        const Calibration& calibration);

}  // namespace infer::quantize
