#pragma once

#include <array>
#include <filesystem>

#include "engine/graph/tensor_type.h"
#include "support/scratch_folder.h"

namespace infer::test {

struct ZooModel {
  const char* name;
  int64_t side;  ///< Of its square input.
};

inline constexpr std::array zoo{ZooModel{"mobilenetv2", 224}, ZooModel{"inceptionv3", 299},
                                ZooModel{"resnet50", 224}};

/// Lays out a graph of models/graphs with seeded random weights, and returns its path. They keep
/// the signal alive from layer to layer, so a wrong step shows in the output.
std::filesystem::path with_random_weights(const ZooModel& model, ScratchFolder& folder);

}  // namespace infer::test
