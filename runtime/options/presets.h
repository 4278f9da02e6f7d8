#pragma once

#include <string>
#include <string_view>

#include "infer/preprocessing.h"

namespace infer {

/// A usual pipeline by its name. Throws bad_argument, with the names that there are.
Preprocessing preset(std::string_view name);

/// With commas between them.
std::string preset_names();

}  // namespace infer
