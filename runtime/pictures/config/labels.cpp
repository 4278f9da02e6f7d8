#include "pictures/config/labels.h"

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "pictures/config/label_lists.h"

namespace infer {
namespace {

/// Keras's class index has ["n01440764", "tench"] in place of a name, and COCO's an object.
std::string name_from(const Json& entry) {
  if (const auto name = field<std::string>(entry, "name")) return *name;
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

/// Reads a map from names to indices, such as Keras's `class_indices` and torchvision's
/// `class_to_idx`. Empty for any other JSON.
Labels labels_from_inverse_map(const Json& map) {
  if (!map.is_object() || !std::ranges::all_of(map, &Json::is_number_unsigned)) return {};
  // The keys may be names even if they are numbers, since folders named 0 to 10 sort as text. So
  // the keys count as indices only if the values cannot be indices.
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

/// timm's names are a list or a map, which may have gaps. They may be codes, such as "n01440764",
/// each with a description. A label then holds both, and a policy may use either.
Labels labels_from_timm(const Json& config, const Json& names) {
  constexpr std::size_t most_classes = 1'000'000;
  Labels labels = names.is_array() ? labels_from_json(names) : Labels{};
  const auto number_up_to = [&](std::size_t count) {
    if (count > most_classes) fail(ErrorCode::bad_config, "there cannot be {} classes", count);
    while (labels.size() < count) labels.push_back(std::to_string(labels.size()));
  };
  if (names.is_object()) {
    number_up_to(field<std::size_t>(config, "num_classes").value_or(0));
    for (const auto& [key, name] : names.items()) {
      const std::optional<std::size_t> index = to_count(key);
      if (!index || *index >= most_classes)
        fail(ErrorCode::bad_config, "a label's index cannot be '{:.60}'", key);
      number_up_to(*index + 1);
      labels[*index] = name_from(name);
    }
  }
  const Json* descriptions = member(config, "label_descriptions");
  for (std::string& label : labels) {
    const Json* text = descriptions != nullptr ? member(*descriptions, label) : nullptr;
    if (text != nullptr && text->is_string() && *text != label)
      label = fmt::format("{}, {}", text->get<std::string>(), label);
  }
  return labels;
}

}  // namespace

Labels labels_from_json(const Json& json) {
  if (json.is_array()) {
    // Training tools number COCO's categories in the order of their ids.
    std::multimap<int64_t, std::string> by_id;
    for (const Json& entry : json) {
      const bool has_id = entry.contains("id") && entry["id"].is_number_integer();
      by_id.emplace(has_id ? entry["id"].get<int64_t>() : 0, name_from(entry));
    }
    Labels labels;
    for (const auto& [id, name] : by_id) labels.push_back(name);
    return labels;
  }
  if (json.contains("0")) return labels_from_map(json);
  for (const std::string_view key : {"id2label", "label_names", "labels", "categories"}) {
    const Json* labels = member(json, key);
    if (labels == nullptr || (key == "labels" && !json.contains("architecture"))) continue;
    if (key.starts_with("label")) return labels_from_timm(json, *labels);
    return labels->is_object() ? labels_from_map(*labels) : labels_from_json(*labels);
  }
  const Json* timm = member(json, "pretrained_cfg");
  return timm != nullptr ? labels_from_json(*timm) : Labels{};
}

Labels parse_labels(std::string_view text, bool named_json) {
  text = decode_text(text);
  for (auto [number, rest] = std::pair(1, text); !rest.empty(); ++number) {
    const std::string_view line = take_until(rest, '\n');
    if (as_utf8(line) != line) fail(ErrorCode::bad_config, "line {} is not UTF-8 text", number);
  }
  const std::string_view content = trimmed(text);
  const std::string_view mistake = failed_download(content);
  if (!mistake.empty()) fail(ErrorCode::bad_config, "the file is {}", mistake);

  // A first line such as "[background]" is a name, but `["cat",` starts a list.
  const auto opens = [&](char bracket, std::string_view next) {
    return content.starts_with(bracket) && trimmed(content.substr(1)).find_first_of(next) == 0;
  };
  if (opens('{', "0123456789") || opens('[', "'")) return labels_from_python(content);
  if (content.starts_with("names:") || content.find("\nnames:") != std::string_view::npos)
    return labels_from_data_yaml(content);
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

}  // namespace infer
