#include "config/labels.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

namespace infer {
namespace {

/// "n01440764 tench" is a WordNet id and then the name.
std::string_view without_synset(std::string_view line) {
  constexpr std::size_t id_length = 9;
  const bool has_id = line.starts_with('n') &&
                      line.find_first_not_of("0123456789", 1) == id_length &&
                      (line[id_length] == ' ' || line[id_length] == '\t');
  return has_id ? trimmed(line.substr(id_length)) : line;
}

bool is_utf8_text(const std::string& line) {
  return line.find('\0') == std::string::npos && as_utf8(line) == line;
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
  bool by_space;  ///< Nothing but a space parts the two.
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

/// After a space alone, as in "class 2", a number is part of the name.
std::optional<Numbered> number_last(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t,;") + 1);
  const std::size_t end = line.find_last_of(separators.substr(1));
  const auto number =
      end != std::string_view::npos ? number_in(line.substr(end + 1)) : std::nullopt;
  if (!number) return std::nullopt;
  return Numbered{*number, last_cell(line.substr(0, end)), false};
}

/// Places the names by their numbers, which count from 0 or from 1. Empty unless every line has a
/// number. In "0 stars", "1 star", "2 stars" the numbers are all that tells names apart, so they
/// stay, as they do in "1 euro", "2 euros".
Labels from_numbered(const Labels& lines, std::optional<Numbered> (*split)(std::string_view)) {
  std::map<std::size_t, std::string> names;
  std::set<std::string> distinct;
  std::size_t count = 0;
  bool only_spaces = true;
  bool counts_from_one = true;
  for (const std::string& line : lines) {
    if (last_cell(line).empty()) continue;
    const std::optional<Numbered> parts = split(line);
    if (!parts || parts->name.empty()) return {};
    names.emplace(parts->number, parts->name);
    distinct.insert(parts->name);
    only_spaces = only_spaces && parts->by_space;
    counts_from_one = parts->number == ++count && counts_from_one;
  }
  const bool is_run = names.size() == count && count > 0 && names.begin()->first <= 1 &&
                      names.rbegin()->first - names.begin()->first == count - 1;
  if (only_spaces && (!is_run || counts_from_one || distinct.size() < count)) return {};
  if (!is_run) {
    fail(ErrorCode::bad_config,
         "each line has a number, but they do not count from 0 or 1 without a gap or a repeat");
  }
  Labels labels;
  for (auto& [number, name] : names) labels.push_back(std::move(name));
  return labels;
}

Labels labels_from_lines(std::string_view text) {
  Labels labels;
  for (int number = 1; !text.empty(); ++number) {
    const std::string line(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    if (!is_utf8_text(line)) fail(ErrorCode::bad_config, "line {} is not UTF-8 text", number);
    if (!trimmed(line).empty()) labels.emplace_back(without_synset(trimmed(line)));
  }
  Labels numbered = from_numbered(labels, number_first);
  if (numbered.empty()) numbered = from_numbered(labels, number_last);
  return numbered.empty() ? labels : numbered;
}

/// Keras's class index has ["n01440764", "tench"] in place of a name.
std::string name_from(const Json& entry) {
  const Json& name = entry.is_array() && !entry.empty() ? entry.back() : entry;
  if (name.is_number_integer()) return name.dump();
  if (!name.is_string()) fail(ErrorCode::bad_config, "a label cannot be {:.60}", entry.dump());
  return name.get<std::string>();
}

Labels labels_from_map(const Json& map) {
  Labels labels;
  for (std::size_t index = 0; index < map.size(); ++index) {
    const Json* entry = member(map, std::to_string(index));
    if (entry == nullptr) {
      fail(ErrorCode::bad_config,
           "the map's {} indices must count from 0, but there is no label for index {}", map.size(),
           index);
    }
    labels.push_back(name_from(*entry));
  }
  return labels;
}

/// Keras's `class_indices` and torchvision's `class_to_idx` map the other way. Empty for any other.
Labels labels_from_inverse_map(const Json& map) {
  if (!map.is_object() || !std::ranges::all_of(map, &Json::is_number_unsigned)) return {};
  // Folders named 0 to 10 sort as text, so even numbers may be the names. They are the indices
  // only if the values cannot be.
  const auto is_index = [&](const Json& value) { return value < map.size(); };
  if (map.contains("0") && !std::ranges::all_of(map, is_index)) return {};
  Json by_index = Json::object();
  for (const auto& entry : map.items()) {
    if (!by_index.emplace(entry.value().dump(), entry.key()).second) {
      fail(ErrorCode::bad_config, "two labels have the index {}", entry.value().dump());
    }
  }
  return labels_from_map(by_index);
}

}  // namespace

Labels labels_from_json(const Json& json) {
  if (json.is_array()) {
    Labels labels;
    for (const Json& entry : json) labels.push_back(name_from(entry));
    return labels;
  }
  if (json.contains("0")) return labels_from_map(json);
  for (const std::string_view key : {"id2label", "label_names"}) {
    if (const Json* labels = member(json, key)) {
      return labels->is_object() ? labels_from_map(*labels) : labels_from_json(*labels);
    }
  }
  const Json* timm = member(json, "pretrained_cfg");
  return timm != nullptr ? labels_from_json(*timm) : Labels{};
}

Labels parse_labels(std::string_view text, bool named_json) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  const std::string_view content = trimmed(text);
  const std::string_view mistake = failed_download(content);
  if (!mistake.empty()) fail(ErrorCode::bad_config, "the file is {}", mistake);

  // A first line such as "[background]" is a name, but `["cat",` starts a list.
  const auto opens = [&](char bracket, std::string_view next) {
    return content.starts_with(bracket) && trimmed(content.substr(1)).find_first_of(next) == 0;
  };
  if (opens('{', "0123456789") || opens('[', "'")) return labels_from_python(content);
  if (!named_json && !content.starts_with('{') && !opens('[', "\"[]{"))
    return labels_from_lines(text);
  const Json json = parse_json(text);
  Labels labels = labels_from_inverse_map(json);
  if (labels.empty()) labels = labels_from_json(json);
  if (labels.empty()) {
    fail(ErrorCode::bad_config,
         "the JSON is neither a list of names nor a map between indices and names");
  }
  return labels;
}

Labels labels_from_python(std::string_view text) {
  Labels labels;
  const bool keyed = text.starts_with('{');
  for (std::size_t at = 0; (at = text.find_first_of("'\"")) != std::string_view::npos;) {
    std::string key(text.substr(0, at));
    std::erase_if(key, [](char c) { return c < '0' || c > '9'; });
    if (keyed && key != std::to_string(labels.size())) {
      fail(ErrorCode::bad_config, "the label for index {} is missing or out of order",
           labels.size());
    }
    const char quote = text[at];
    std::string& label = labels.emplace_back();
    for (++at; at < text.size() && text[at] != quote; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      label += text[at];
    }
    if (at == text.size() || !is_utf8_text(label)) {
      fail(ErrorCode::bad_config, "the label for index {} is cut short or not UTF-8 text",
           labels.size() - 1);
    }
    text.remove_prefix(at + 1);
  }
  return labels;
}

}  // namespace infer
