#include "config/labels.h"

#include <algorithm>
#include <sstream>

#include "base/file.h"
#include "config/json.h"

namespace infer {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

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

Labels labels_from_lines(std::string_view text) {
  Labels labels;
  std::istringstream lines{std::string(text)};
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (!is_utf8_text(line)) fail(ErrorCode::bad_config, "line {} is not UTF-8 text", number);
    if (!trimmed(line).empty()) labels.emplace_back(without_synset(trimmed(line)));
  }
  return labels;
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
    if (entry == nullptr) fail(ErrorCode::bad_config, "there is no label for index {}", index);
    labels.push_back(name_from(*entry));
  }
  return labels;
}

}  // namespace

Labels labels_from_json(const Json& json) {
  if (json.is_array()) {
    Labels labels;
    for (const Json& entry : json) labels.push_back(name_from(entry));
    return labels;
  }
  if (member(json, "0") != nullptr) return labels_from_map(json);
  for (const std::string_view key : {"id2label", "label_names"}) {
    if (const Json* labels = member(json, key)) {
      return labels->is_object() ? labels_from_map(*labels) : labels_from_json(*labels);
    }
  }
  const Json* timm = member(json, "pretrained_cfg");
  return timm != nullptr ? labels_from_json(*timm) : Labels{};
}

Labels parse_labels(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  const std::string_view content = trimmed(text);
  const std::string_view mistake = failed_download(content);
  if (!mistake.empty()) fail(ErrorCode::bad_config, "the file is {}", mistake);

  // A first line such as "[background]" is a name, but "[" or `["cat",` starts a list.
  const std::string_view after_bracket = trimmed(content.substr(1));
  const bool is_json = content.starts_with('{') ||
                       (content.starts_with('[') && after_bracket.find_first_of("\"'[") == 0);
  Labels labels = is_json ? labels_from_json(parse_json(text)) : labels_from_lines(text);
  if (labels.empty()) {
    fail(ErrorCode::bad_config,
         "the JSON is neither a list of names nor a map from indices to names");
  }
  return labels;
}

Labels labels_from_python_dict(std::string_view text) {
  Labels labels;
  for (std::size_t at = 0; (at = text.find_first_of("'\"", at)) != std::string_view::npos; ++at) {
    const char quote = text[at];
    std::string& label = labels.emplace_back();
    for (++at; at < text.size() && text[at] != quote; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      label += text[at];
    }
  }
  return labels;
}

}  // namespace infer
