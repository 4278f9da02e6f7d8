#pragma once

#include <map>
#include <string>

#include "infer/classifier.h"

namespace infer::quantize {

/// Writes the labels and the full preprocessing into the metadata entry "infer", in the form that
/// config/sources.h reads. Labels that are only class numbers are omitted. Other fields are kept.
void describe(const Classifier::Setup& setup, std::map<std::string, std::string>& metadata);

}  // namespace infer::quantize
