// What the files of this folder share. The rest of infer holds text as UTF-8, and Windows as
// UTF-16.
#pragma once

#include <windows.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "base/os/file.h"

namespace infer {

// Both replace what is malformed with U+FFFD.
std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

// A File's descriptor is a handle. Windows promises that a kernel object's handle fits 32 bits.
inline HANDLE handle_of(const File& file) { return LongToHandle(file.descriptor()); }
inline File owning(HANDLE handle) { return File(handle != nullptr ? HandleToLong(handle) : -1); }

/// GetLastError(). A missing file and the shortages come as their errno, which callers look for.
std::error_code last_error();

/// The error's text, in UTF-8.
std::string text_of(std::error_code error);

/// Throws std::system_error for last_error().
void require(bool has_succeeded);

/// The file of a loaded library, or of the program if `library` is null.
std::filesystem::path file_of(HMODULE library);

/// The folders of PATH that do not depend on the current folder.
std::vector<std::filesystem::path> path_folders();

/// Undoes what start_program() did to the console, which outlives this process.
void restore_console();

}  // namespace infer
