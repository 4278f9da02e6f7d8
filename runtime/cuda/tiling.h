// The ways to cut a dense convolution into tiles for our own tensor-core kernel.
#pragma once

#include <string>
#include <vector>

#include "cuda/convolution.h"
#include "cuda/device.h"
#include "cuda/element.h"

namespace infer::cuda {

struct Tiling {
  std::string name;  ///< Such as "tiles.cuda 32x16 split 4 by 2".
  Launches launches;
};

/// The few that are worth timing. None if the GPU has no tensor cores for this precision, or if
/// the layer is so large that the libraries always win.
std::vector<Tiling> tilings(const Device& device, Elements elements, const Convolution& work,
                            const ConvolutionData& data);

}  // namespace infer::cuda
