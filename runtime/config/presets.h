#pragma once

#include <string_view>

#include "infer/classifier.h"

namespace infer {

/// A usual pipeline by its name. Throws bad_argument, with the names that there are.
Preprocessing preset(std::string_view name);

}  // namespace infer
