// What the tests ask of the operating system. The folders linux and windows answer.
#pragma once

#include <cstddef>
#include <filesystem>

namespace infer::test {

/// Whether std::filesystem can make symbolic links.
bool has_symbolic_links();

/// Returns false if the system has no pipes that lie in a folder.
bool make_named_pipe(const std::filesystem::path& path);

std::ptrdiff_t count_threads();

}  // namespace infer::test
