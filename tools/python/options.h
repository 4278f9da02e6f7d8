// Keyword arguments, as the library's options. infer/_native.pyi lists them.
#pragma once

#include "binding.h"
#include "server/policy.h"

namespace infer::python {

// Each throws TypeError for a keyword that it does not know, or for a value of the wrong type.
Options model_options(const nb::kwargs& arguments);
ClassifierOptions classifier_options(const nb::kwargs& arguments);
std::pair<ClassifierOptions, server::PolicyOptions> moderator_options(const nb::kwargs& arguments);

}  // namespace infer::python
