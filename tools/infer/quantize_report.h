// What `infer quantize` prints at its end.
#pragma once

#include <string>

#include "comparison.h"
#include "quantize/quantizer.h"
#include "report.h"

namespace infer::cli {

struct QuantizeReport {
  std::string output;
  const quantize::QuantizedModel& model;
  std::size_t float_bytes;
  std::size_t calibration_pictures;
  Comparison comparison;
  bool has_policy;
  Placement placement;  ///< `placement` and `threads` are those of the comparison.
  int threads;
  std::vector<Json> errors;  ///< One for each picture that failed.
};

void print_report_as_json(const QuantizeReport& report);
void print_report_as_text(const QuantizeReport& report);

}  // namespace infer::cli
