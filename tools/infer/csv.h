#pragma once

#include <string>
#include <string_view>

namespace infer::cli {

/// `text` as a cell of UTF-8 that a spreadsheet shows and never computes: quoted where it needs to
/// be, and after an apostrophe if it starts as a formula does.
std::string csv_cell(std::string_view text);

}  // namespace infer::cli
