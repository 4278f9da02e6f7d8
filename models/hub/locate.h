#pragma once

#include "hub/architectures.h"
#include "infer/hub.h"

namespace infer::hub {

/// As locate(), for a file or a folder.
Located locate_path(const std::filesystem::path& path, const Origin& origin);

}  // namespace infer::hub
