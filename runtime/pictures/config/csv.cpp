#include "pictures/config/csv.h"

#include <csv.h>

#include <algorithm>
#include <memory>
#include <new>

namespace infer {

CsvRow csv_row(std::string_view text, char separator) {
  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> cleanup(&parser, csv_free);
  csv_set_delim(&parser, separator);
  csv_set_term_func(&parser, [](unsigned char /*any*/) { return 0; });
  csv_set_blk_size(&parser, text.size() + 2);

  // No exception may pass through libcsv, so the cells' memory is allocated beforehand.
  struct Cells {
    std::string text;
    std::vector<std::size_t> ends;
  } found;
  found.text.reserve(text.size() + 1);
  found.ends.reserve(std::ranges::count(text, separator) + 2);
  const auto add = [](void* cell, std::size_t size, void* all) {
    auto& [joined, ends] = *static_cast<Cells*>(all);
    if (size > 0) joined.append(static_cast<const char*>(cell), size);
    ends.push_back(joined.size());
  };
  csv_parse(&parser, text.data(), text.size(), add, nullptr, &found);
  if (csv_error(&parser) != CSV_SUCCESS) throw std::bad_alloc();
  CsvRow row;
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  row.is_open = csv_fini(&parser, add, nullptr, &found) != 0;
  csv_set_opts(&parser, 0);
  if (row.is_open) csv_fini(&parser, add, nullptr, &found);

  for (std::size_t start = 0; const std::size_t end : found.ends) {
    row.cells.push_back(found.text.substr(start, end - start));
    start = end;
  }
  if (row.cells.empty()) row.cells.emplace_back();
  return row;
}

}  // namespace infer
