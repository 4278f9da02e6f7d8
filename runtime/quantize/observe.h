// Runs a float network on pictures, and gathers what its tensors hold.
#pragma once

#include <map>

#include "engine/onnx/import.h"
#include "quantize/histogram.h"
#include "quantize/pairs.h"
#include "quantize/quantizer.h"

namespace infer::quantize {

/// What every stage of calibration works with.
struct Calibration {
  std::span<const Tensor> pictures;
  const Options& options;  ///< For the CPU.
  const ProgressReport& progress;
};

struct Channel {
  Range range;
  double mean = 0;
};

/// The statistics of each tensor's channels. Only a layer's input is split into channels; any other
/// tensor counts as one channel.
using Channels = std::map<ValueId, std::vector<Channel>>;

/// Measures each tensor in `pairs`. Throws if a tensor holds a NaN or an infinity.
Channels measure_channels(const Network& network, std::span<const Layer> layers, const Pairs& pairs,
                          const Calibration& calibration);

using Quantizations = std::map<ValueId, Quantization>;

/// For each tensor in `pairs`, the scale and zero point that suit its group best.
Quantizations choose_quantizations(const Network& network, const Pairs& pairs,
                                   const Channels& channels, const Calibration& calibration);

}  // namespace infer::quantize
