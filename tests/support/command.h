#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace infer::test {

struct Outcome {
  int status = 0;  ///< 128 and up after a signal.
  std::string out;
  std::string err;
};

/// Runs a line of shell in `folder`, with the built `infer` first on the path, no INFER_* variables
/// but INFER_DEVICE=cpu, a cache folder of its own and an empty standard input.
Outcome run_shell(const std::filesystem::path& folder, const std::string& line);

std::vector<std::string> lines_of(const std::string& text);

}  // namespace infer::test
