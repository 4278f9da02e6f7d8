#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace infer {

struct CsvRow {
  std::vector<std::string> cells;  ///< There is always at least one.
  /// The row ends inside quotes, so it may go on in the next line.
  bool is_open = false;
};

/// Parses one row as spreadsheets write it, with libcsv. Line breaks count as text.
CsvRow csv_row(std::string_view text, char separator);

}  // namespace infer
