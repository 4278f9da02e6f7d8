#pragma once

#include <string>
#include <string_view>

namespace infer::cli {

/// `text` as a UTF-8 cell that a spreadsheet shows and never evaluates. The cell is quoted if
/// necessary, and gets a leading apostrophe if it starts like a formula.
std::string csv_cell(std::string_view text);

}  // namespace infer::cli
