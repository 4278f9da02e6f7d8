#include "config/labels.h"

#include <algorithm>
#include <charconv>
#include <set>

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

/// Lines such as "0 cat" or "0:cat", placed by their numbers. Empty unless the lines hold each
/// index once. In "0 stars", "1 star", "2 stars" the numbers are all that tells names apart, so
/// they stay.
Labels from_numbered(const Labels& lines) {
  constexpr std::string_view separators = " \t:,;";
  Labels labels(lines.size());
  bool only_spaces = true;
  for (const std::string& line : lines) {
    std::size_t index = labels.size();
    const char* end = std::from_chars(line.data(), line.data() + line.size(), index).ptr;
    const std::string_view rest(end, line.data() + line.size());
    const std::size_t name = rest.find_first_not_of(separators);
    if (index >= labels.size() || !labels[index].empty() || name == 0 || name >= rest.size()) {
      return {};
    }
    only_spaces = only_spaces && rest.starts_with(' ');
    labels[index] = rest.substr(name);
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
           "the map's {} keys must count from 0, but there is no label for index {}", map.size(),
           index);
    }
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
  Labels labels = labels_from_json(parse_json(text));
  if (labels.empty()) {
    fail(ErrorCode::bad_config,
         "the JSON is neither a list of names nor a map from indices to names");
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
