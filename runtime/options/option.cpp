#include "options/option.h"

#include <algorithm>

#include "base/error.h"

namespace infer::options {

std::string Option::flag() const {
  std::string spelled(name);
  std::ranges::replace(spelled, '_', '-');
  return is_positional() ? spelled : "--" + spelled;
}

std::string Option::explained() const {
  return value.by_default.empty() ? help : fmt::format("{} ({})", help, value.by_default);
}

Table operator+(Table first, const Table& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Table headed(std::string_view heading, Table rows) {
  for (Option& row : rows) row.heading = heading;
  return rows;
}

void apply(const Table& table, std::string_view setting) {
  const std::string_view name = setting.substr(0, setting.find('='));
  const auto option = std::ranges::find(table, name, &Option::name);
  if (option == table.end()) fail(ErrorCode::bad_argument, "there is no option '{}'", name);
  if (name == setting) fail(ErrorCode::bad_argument, "{0} needs a value, as in {0}=VALUE", name);
  option->naming_errors([&] { option->value.parse(setting.substr(name.size() + 1)); });
}

}  // namespace infer::options
