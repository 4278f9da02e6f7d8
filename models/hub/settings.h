// What Hugging Face's own tools take from the environment, and keep on the disk.
#pragma once

#include <filesystem>
#include <string>

namespace infer::hub {

/// Without a final slash.
std::string endpoint();

bool is_offline();

/// Of a variable, or else of the file that `hf auth login` writes. Empty if there is none.
std::string token();

/// Where the shared cache has a revision's files, under the name of its commit. Empty if it does
/// not. `hf download` may have fetched only some of them.
std::filesystem::path shared_snapshot(const std::string& repository, const std::string& revision);

}  // namespace infer::hub
