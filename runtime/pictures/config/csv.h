#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace infer {

struct CsvRow {
  std::vector<std::string> cells;  ///< At least one.
  bool is_open = false;            ///< It ends within quotes, so it may go on in the next line.
};

/// One row as spreadsheets write it, by libcsv. Line breaks count as text.
CsvRow csv_row(std::string_view text, char separator);

}  // namespace infer
