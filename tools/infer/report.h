// What the commands print alike: JSON, tables, shapes and sizes.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "infer/infer.h"

namespace infer::cli {

/// Keeps members in order, and prints numbers in the fewest digits that give the same float back.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                  std::int64_t, std::uint64_t, float>;

/// One line. Bytes that are not UTF-8, as file names may have, become U+FFFD.
void print_json(const Json& json);

/// Adds "device" and, after a fallback, "fallback_reason".
void add_placement(Json& json, const Placement& placement);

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

}  // namespace infer::cli
