// A command line, read into a table of options.
#pragma once

#include <span>
#include <string>

#include "options/option.h"

namespace infer::cli {

struct Usage {
  std::string name;  ///< Such as "infer serve".
  std::string description;
  options::Table options;
  std::string footer{};
};

/// Sets the options from `words` and from their environment variables. Returns false if it has
/// printed --help or --version instead. Throws bad_argument.
bool parse_flags(const Usage& usage, std::span<const char* const> words);

std::string help_text(const Usage& usage);

}  // namespace infer::cli
