#include "csv.h"

#include <algorithm>

#include "base/text.h"
#include "frontend/terminal.h"

namespace infer::cli {
namespace {

bool starts_as_formula(std::string_view text) {
  if (text.find_first_of("\t\r\n") == 0) return true;
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  // East Asian editions of Excel take the full-width signs too.
  constexpr std::string_view signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  return std::ranges::any_of(signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

}  // namespace

std::string csv_cell(std::string_view text) {
  std::string cell = as_utf8(text);
  if (is_terminal(stdout)) cell = printable(cell);
  if (starts_as_formula(cell)) cell.insert(cell.begin(), '\'');
  if (cell.find_first_of(",;#\"\t\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace infer::cli
