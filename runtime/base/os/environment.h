// Files that outlive the process and are shared with others.
#pragma once

#include <filesystem>
#include <string>

namespace infer {

/// The variable's value, or "" if it is not set.
std::string environment(const char* name);

/// The user's folder for caches, by the XDG rules. Empty if there is none.
std::filesystem::path cache_home();

/// A text that changes when the file or folder is written, replaced, created or removed.
std::string file_stamp(const std::filesystem::path& path);

}  // namespace infer
