// The library's options, as the flags, the variables, C, Python and the manual have them. To add
// one, give its struct a member with the default, and table.cpp a row.
#pragma once

#include "infer/classifier.h"
#include "options/option.h"

namespace infer::options {

// Each table binds the members of its argument, which must outlive the table.
Table running(Options& options);
Table gpu(Options& options);
Table model_limits(ModelLimits& limits);
Table embedding(Options& options);
Table classifying(ClassifierOptions& options);
Table outputs(ClassifierOptions& options);
Table picture_limits(PictureLimits& limits);
Table preprocessing(ClassifierOptions& options);
Table policy(Policy& policy);
Table lists(Policy& policy);

// All the options for loading a model, and all the options for a predictor.
Table of_model(Options& options);
Table of_classifier(ClassifierOptions& options);

/// For a front end that takes several models.
Table model_settings(std::vector<std::string>& settings);

/// The options for the model `name`, which is one of `names`: `shared`, with that model's
/// "NAME.KEY=VALUE" `settings` applied. Throws bad_argument for a setting that is malformed or
/// names no model.
ClassifierOptions options_for_model(std::string_view name, std::span<const std::string> names,
                                    ClassifierOptions shared,
                                    std::span<const std::string> settings);

}  // namespace infer::options
