// Keyword arguments, read into the library's table of options.
#pragma once

#include "binding.h"
#include "options/table.h"

namespace infer::python {

/// None stands for the default. Throws TypeError for a keyword that the table lacks, or for a value
/// of the wrong type.
void set_keywords(const options::Table& table, const nb::dict& keywords);

/// The same, with the keywords that only Python has.
Options model_options(const nb::kwargs& keywords);

}  // namespace infer::python
