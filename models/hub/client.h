#pragma once

#include "hub/hub.h"

namespace infer::hub {

/// Completes `file`, whatever it holds of `path` at the hub already. It resumes a cut transfer, and
/// waits as long as the hub asks. Returns the hash that the hub names: SHA-256, Git's SHA-1 for a
/// small file, or "". Nothing if there is no such file; throws io_error for all else.
std::optional<std::string> download(const std::string& path, const std::filesystem::path& file,
                                    const Listener& listener);

/// As HF_HUB_OFFLINE says.
bool is_offline();

}  // namespace infer::hub
