// What a process inherits: its variables, its standard streams and its limits.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace infer {

/// Call this first in main(). Afterwards the arguments are UTF-8 with their wildcards expanded, and
/// the standard streams carry bytes unchanged and show UTF-8.
void start_program(int& argc, char**& argv);

/// The variable's value, or "" if it is not set.
std::string environment(const char* name);
void set_environment(const char* name, const char* value);

// These two are empty if the user has no such folder.
std::filesystem::path home_folder();
/// The user's cache folder, by the XDG rules. On Windows the default is the local application data.
std::filesystem::path cache_home();

/// Whether the stream shows text to a person, and understands escape sequences.
bool is_terminal(std::FILE* stream);

/// Bypasses stdio, since a stalled writer would hold stdio's lock and block the program's exit.
/// Errors are ignored.
void write_to_standard_error(std::string_view text) noexcept;

/// Raises the limit on open files towards `wanted`, as far as is allowed. Returns the new limit.
std::size_t raise_open_file_limit(std::size_t wanted);

}  // namespace infer
