// Class names in YAML. A list or a dict as Python prints it is YAML too, but for its escapes.
#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/text.h"
#include "pictures/config/labels.h"

namespace infer {
namespace {

/// `key` is the member of the document that holds the names, or null for the whole document.
Labels read_yaml_names(const std::string& text, const char* key) try {
  const YAML::Node document = YAML::Load(text);
  const YAML::Node names = key != nullptr ? document[key] : document;
  if (!names.IsMap()) return names.as<Labels>();
  const auto by_index = names.as<std::map<std::size_t, std::string>>();
  if (by_index.size() != names.size()) fail(ErrorCode::bad_config, "two labels have one index");
  const std::size_t first = key != nullptr && !by_index.contains(0) ? 1 : 0;
  Labels labels;
  for (const auto& [index, name] : by_index) {
    if (index != first + labels.size())
      fail(ErrorCode::bad_config, "there is no label for index {}", first + labels.size());
    labels.push_back(name);
  }
  return labels;
} catch (const YAML::Exception& error) {
  fail(ErrorCode::bad_config, "the names are no whole list or map; see line {}: {}",
       error.mark.line + 1, error.msg);
}

}  // namespace

Labels labels_from_data_yaml(std::string_view text) {
  return read_yaml_names(std::string(text), "names");
}

/// Puts each string in double quotes, within which YAML has the escapes that Python prints.
Labels labels_from_python(std::string_view text) {
  constexpr std::string_view shared_escapes = "\\\"abfnrtuvxU";
  std::string yaml;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
      yaml += " \"";  // YAML needs a blank after a key's colon.
    } else if (c == quote) {
      quote = 0;
      yaml += '"';
    } else if (c == '\\' && i + 1 < text.size()) {
      const char next = text[++i];
      // Python keeps a backslash that begins no escape.
      if (next != '\'') yaml += shared_escapes.find(next) != std::string_view::npos ? "\\" : "\\\\";
      yaml += next;
    } else {
      if (c == '"') yaml += '\\';
      yaml += c;
    }
  }
  return read_yaml_names(as_utf8(yaml), nullptr);
}

}  // namespace infer
