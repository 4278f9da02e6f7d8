#include "config/labels.h"

#include <algorithm>
#include <charconv>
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
  try {
    return line.find('\0') == std::string::npos && !Json(line).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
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

/// Lines such as "0 cat", "0:cat" or "0,cat", placed by their numbers. Empty unless the lines hold
/// each index once. In "0 stars", "1 star", "2 stars" the numbers are all that tells names apart,
/// so they stay.
Labels from_numbered(Labels lines) {
  std::erase_if(lines, [](const std::string& line) { return last_cell(line).empty(); });
  Labels labels(lines.size());
  bool only_spaces = true;
  for (const std::string& line : lines) {
    const bool quoted = line.starts_with('"');
    std::size_t index = labels.size();
    const char* end = line.data() + line.size();
    std::string_view rest(std::from_chars(line.data() + (quoted ? 1 : 0), end, index).ptr, end);
    if (quoted && rest.starts_with('"')) rest.remove_prefix(1);
    const std::size_t name = rest.find_first_not_of(separators);
    if (index >= labels.size() || !labels[index].empty() || name == 0 || name >= rest.size()) {
      return {};
    }
    only_spaces = only_spaces && rest.starts_with(' ');
    labels[index] = last_cell(rest.substr(name));
    if (labels[index].empty()) return {};
  }
  const bool distinct = std::set(labels.begin(), labels.end()).size() == labels.size();
  return distinct || !only_spaces ? labels : Labels{};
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
  Labels numbered = from_numbered(labels);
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
