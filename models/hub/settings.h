// What Hugging Face's own tools take from the environment, and keep on the disk.
#pragma once

#include <filesystem>
#include <string>

namespace infer::hub {

/// The hub's URL, without a final slash.
std::string endpoint();

bool is_offline();

/// The access token, from the environment or else from the file that `hf auth login` writes. Empty
/// if there is none.
std::string token();

/// The folder in which Hugging Face's shared cache holds a revision's files. It is named after the
/// commit. Empty if the cache lacks the revision. `hf download` may have fetched only some of the
/// files.
std::filesystem::path shared_snapshot(const std::string& repository, const std::string& revision);

}  // namespace infer::hub
