// Chooses the layers that can be integers, by running the same files that would be written.
#pragma once

#include "quantize/weights.h"

namespace infer::quantize {

struct Selection {
  std::vector<IntegerLayer> integer;
  std::vector<Layer> sensitive{};  ///< The worst first.
  double drift = 0;
};

/// Leaves in float the fewest layers that bring the drift down to `max_drift`, and at most a
/// quarter of `layers`. The metadata of `network` must describe its preprocessing.
Selection select_layers(const Network& network, std::vector<IntegerLayer> layers,
                        const Quantizations& quantizations, double max_drift,
                        const Calibration& calibration);

}  // namespace infer::quantize
