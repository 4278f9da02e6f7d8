#include "pictures/config/label_lists.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "pictures/config/csv.h"

namespace infer {
namespace {

// In order of preference.
constexpr std::string_view name_headings[] = {
    "display_name", "class_name", "label_name", "category_name", "tag_name",
    "name",         "names",      "label",      "labels",        "class",
    "classes",      "tag",        "category",   "description"};
constexpr std::string_view number_headings[] = {
    "index",       "idx", "class_index", "label_index", "class_id", "label_id",
    "category_id", "id",  "class",       "label",       "number",   ""};

/// "n01440764 tench" is a WordNet id and then the name.
std::string_view without_synset(std::string_view line) {
  constexpr std::size_t id_length = 9;
  const bool has_id = line.starts_with('n') &&
                      line.find_first_not_of("0123456789", 1) == id_length &&
                      (line[id_length] == ' ' || line[id_length] == '\t');
  return has_id ? trimmed(line.substr(id_length)) : line;
}

constexpr std::string_view separators = " \t:,;";

/// The last cell of a row as a spreadsheet saves it: perhaps quoted, and before empty cells.
std::string last_cell(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t,;") + 1);
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  std::string cell;
  for (std::size_t i = 1; i + 1 < text.size(); i += text.substr(i).starts_with(R"("")") ? 2 : 1) {
    cell += text[i];
  }
  return cell;
}

/// A name with its number. Spreadsheets and pandas write 2 as "2" in quotes, or as 2.0.
struct Numbered {
  std::size_t number;
  std::string name;
  bool by_space;  ///< Only a space separates the number from the name.
};

std::optional<std::size_t> number_in(std::string_view cell) {
  const std::string text = last_cell(trimmed(cell));
  const std::size_t point = std::min(text.find('.'), text.size());
  if (text.find_first_not_of('0', point + 1) != std::string::npos) return std::nullopt;
  return to_count(std::string_view(text).substr(0, point));
}

std::optional<Numbered> number_first(std::string_view line) {
  const std::size_t end = line.find_first_of(separators);
  const std::size_t start = line.find_first_not_of(separators, end);
  const auto number = number_in(line.substr(0, end));
  if (!number || start == std::string_view::npos) return std::nullopt;
  return Numbered{*number, last_cell(line.substr(start)), line[end] == ' '};
}

/// A number after a mere space, as in "class 2", is part of the name.
std::optional<Numbered> number_last(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t,;") + 1);
  const std::size_t end = line.find_last_of(separators.substr(1));
  const auto number =
      end != std::string_view::npos ? number_in(line.substr(end + 1)) : std::nullopt;
  if (!number) return std::nullopt;
  return Numbered{*number, last_cell(line.substr(0, end)), false};
}

/// Orders the names by their numbers. Empty unless the numbers count up from 0 or from 1 without a
/// gap.
Labels placed(std::vector<Numbered> names) {
  std::ranges::sort(names, {}, &Numbered::number);
  Labels labels;
  for (Numbered& each : names) {
    if (each.number != std::min<std::size_t>(names[0].number, 1) + labels.size()) return {};
    labels.push_back(std::move(each.name));
  }
  return labels;
}

[[noreturn]] void fail_numbering() {
  fail(ErrorCode::bad_config,
       "each line has a number, but they do not count from 0 or 1 without a gap or a repeat");
}

/// Reads lines that each have a name and a number, below an optional heading. Empty for any other
/// lines. Numbers that are part of the names stay in them, as in "0 stars", "1 star", "2 stars" and
/// in "1 euro", "2 euros".
Labels from_numbered(const Labels& lines, std::optional<Numbered> (*split)(std::string_view)) {
  std::vector<Numbered> names;
  std::set<std::string> distinct;
  Labels others;
  bool counts_from_one = true;
  for (const std::string& line : lines) {
    if (const std::optional<Numbered> parts = split(line); parts && !parts->name.empty()) {
      names.push_back(*parts);
      distinct.insert(parts->name);
      counts_from_one = counts_from_one && parts->number == names.size();
    } else if (!last_cell(line).empty()) {
      others.push_back(line);
    }
  }
  if (names.size() <= others.size()) return {};
  Labels labels = placed(names);
  if (std::ranges::all_of(names, &Numbered::by_space)) {
    return others.empty() && !counts_from_one && distinct.size() == names.size() ? labels
                                                                                 : Labels{};
  }
  const bool is_headed = others.size() == 1 && others[0] == lines[0] && !labels.empty() &&
                         others[0].find_first_of("0123456789") == std::string::npos;
  if (!others.empty() && !is_headed) {
    fail(ErrorCode::bad_config, "most lines are a name and a number, but not '{:.60}'",
         others.back());
  }
  if (labels.empty()) fail_numbering();
  return labels;
}

Labels cells_of(std::string_view line, char separator) {
  Labels cells = csv_row(line, separator).cells;
  for (std::string& cell : cells) cell = trimmed(cell);
  return cells;
}

std::string as_heading(std::string_view cell) {
  std::string word = lower_case(trimmed(cell));
  std::ranges::replace(word, ' ', '_');
  return word;
}

/// Reads a table of several columns, one of which has a heading for names. Empty for any other
/// lines. The rows are in the order of the classes, unless a column numbers them.
Labels from_table(std::span<const std::string> lines, char separator) {
  Labels headings = cells_of(lines[0], separator);
  std::ranges::transform(headings, headings.begin(), as_heading);
  std::vector<Labels> rows;
  for (const std::string& line : lines.subspan(1)) {
    if (!last_cell(line).empty()) rows.push_back(cells_of(line, separator));
  }
  const auto column = [&](std::span<const std::string_view> words,
                          bool of_numbers) -> std::optional<std::size_t> {
    for (const std::string_view word : words) {
      const std::size_t i = std::ranges::find(headings, word) - headings.begin();
      const auto has_number = [&](const Labels& row) {
        return i < row.size() && number_in(row[i]);
      };
      const auto count = std::ranges::count_if(rows, has_number);
      if (i < headings.size() && (2 * count > std::ssize(rows)) == of_numbers) return i;
    }
    return std::nullopt;
  };
  const auto name_column = column(name_headings, false);
  const auto is_wide = [](const Labels& row) { return row.size() > 1; };
  if (headings.size() < 2 || !name_column ||
      2 * std::ranges::count_if(rows, is_wide) <= std::ssize(rows))
    return {};
  const auto number_column = column(number_headings, true);
  std::vector<Numbered> names;
  for (Labels& row : rows) {
    row.resize(headings.size());
    const auto number = number_column ? number_in(row[*number_column]) : names.size();
    if (!number || row[*name_column].empty()) {
      fail(ErrorCode::bad_config, "row {} of the table lacks its name or its number",
           names.size() + 1);
    }
    names.push_back({*number, row[*name_column], false});
  }
  Labels labels = placed(names);
  if (labels.empty()) fail_numbering();
  return labels;
}

}  // namespace

bool is_heading(std::string_view word) {
  return std::ranges::count(name_headings, as_heading(word)) > 0;
}

Labels labels_from_lines(std::string_view text) {
  Labels lines;
  for (int number = 1; !text.empty(); ++number) {
    const std::string line(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    const bool is_for_excel = number == 1 && line.starts_with("sep=");
    // A table's first heading may be empty, before a tab.
    const std::string_view kept =
        lines.empty() && line.starts_with('\t') && is_heading(line) ? line : trimmed(line);
    if (!kept.empty() && !is_for_excel) lines.emplace_back(without_synset(kept));
  }
  if (lines.empty()) return lines;
  Labels labels;
  constexpr std::size_t most_titles = 4;  // Rows above a spreadsheet's table.
  for (std::size_t first = 0; first <= most_titles && first < lines.size(); ++first) {
    for (const char separator : {'\t', ';', ','}) {
      if (labels.empty()) labels = from_table(std::span(lines).subspan(first), separator);
    }
    if (number_first(lines[first])) break;
  }
  for (const auto split : {number_first, number_last}) {
    if (labels.empty()) labels = from_numbered(lines, split);
  }
  if (!labels.empty()) return labels;
  // A spreadsheet quotes a name that holds its separator.
  for (std::string& line : lines) {
    if (line.starts_with('"')) line = last_cell(line);
  }
  return lines;
}

}  // namespace infer
