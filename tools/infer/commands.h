#pragma once

#include <span>

#include "frontend/program.h"

namespace infer::cli {

/// Parses the words after the program's name, and carries out the command that they name.
Status run_words(std::span<const char* const> words);

}  // namespace infer::cli
