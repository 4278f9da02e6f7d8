// Class names in lines of text: bare, numbered, or in a table.
#pragma once

#include "pictures/config/labels.h"

namespace infer {

/// Throws bad_config.
Labels labels_from_lines(std::string_view text);

/// Whether `word` is a usual heading for a column of class names.
bool is_heading(std::string_view word);

}  // namespace infer
