// What the commands print alike: JSON, tables, shapes and sizes.
#pragma once

#include <string>
#include <vector>

#include "frontend/json.h"
#include "infer/infer.h"

namespace infer::cli {

/// Prints the JSON as one line.
void print_json(const Json& json);

Json step_json(const Plan::Step& step, bool timed);
Json steps_json(const Plan& plan, bool timed);
/// Timed steps show their share of `peak_gflops`, unless that is 0.
void print_steps(const Plan& plan, bool timed, double peak_gflops = 0);

/// Prints rows in columns. `alignment` has a '<' or a '>' for each column.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment,
                 bool has_header);

/// "1x3x224x224", with "?" for a free dimension.
std::string shape_text(const Shape& shape);

/// "5.74 MiB".
std::string bytes_text(std::size_t bytes);

/// `values` must not be empty.
double median(std::vector<double> values);

}  // namespace infer::cli
