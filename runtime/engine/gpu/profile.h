#pragma once

#include <filesystem>

#include "engine/gpu/module.h"

namespace infer::gpu {

/// Reads a cuDNN device profile. Throws bad_config unless every field is there and plausible,
/// since cuDNN crashes on some that are not.
Profile read_profile(const std::filesystem::path& path);

}  // namespace infer::gpu
