// Matching arguments to a model's inputs. All throw bad_argument.
#pragma once

#include <string>
#include <vector>

#include "arguments.h"

namespace infer::cli {

/// Returns a value for each input, which is empty if no argument gives one. An argument is
/// NAME=VALUE, or else a value for the first input that no other argument names.
std::vector<std::string> assign_to_inputs(const std::vector<std::string>& arguments,
                                          const std::vector<TensorInfo>& inputs);

/// The options for loading, with --shape in place of what the model declares.
Options with_shapes(const Arguments& arguments);

/// A complete shape for each input of a model that was loaded by with_shapes(), with --batch
/// applied. A picture of free size gets the size that a predictor would use.
std::vector<Shape> choose_shapes(const Arguments& arguments, const Model& model);

}  // namespace infer::cli
