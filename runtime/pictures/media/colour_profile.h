// The tags of an ICC profile. One profile may describe its colours several times, in tables for
// each intent, in a matrix and in code points, and readers differ in which they take.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace infer {

/// Stands for the matrix and curves where a function takes the tag of a table.
inline constexpr std::string_view matrix_tag = "rXYZ";

/// The tags of the different tables from the device's colours, and of the matrix if there is one.
std::vector<std::string_view> profile_tables(std::string_view profile);

/// A copy in which Little CMS finds only that table. An empty tag hides just the floating-point
/// tables, which browsers ignore.
std::string with_only_table(std::string profile, std::string_view tag);

/// The primaries and the transfer function in the `cicp` tag.
std::optional<std::pair<int, int>> profile_codes(std::string_view profile);

}  // namespace infer
