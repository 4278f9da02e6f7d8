// Files that outlive the process and are shared with others.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace infer {

/// The variable's value, or "" if it is not set.
std::string environment(const char* name);

/// The user's folder for caches, by the XDG rules. Empty if there is none.
std::filesystem::path cache_home();

/// Readers see the old contents or the new, never a part. The new are first written beside the
/// file, under its name and a suffix that starts with a dot, where a killed writer leaves them.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// A text that changes when the file or folder is written, replaced, created or removed.
std::string file_stamp(const std::filesystem::path& path);

}  // namespace infer
