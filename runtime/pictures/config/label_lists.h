// Class names in lines of text: bare, numbered, or in a table.
#pragma once

#include "pictures/config/labels.h"

namespace infer {

/// Throws bad_config.
Labels labels_from_lines(std::string_view text);

/// Whether a table would head its names with this word.
bool is_heading(std::string_view word);

}  // namespace infer
