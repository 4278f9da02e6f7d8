#include "pictures/config/sources.h"

#include "base/file.h"
#include "base/json.h"
#include "options/names.h"
#include "options/presets.h"
#include "pictures/config/pipelines.h"

namespace infer {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_config_bytes = std::size_t{16} << 20U;
constexpr std::string_view in_metadata = "the model's metadata";
constexpr std::string_view wd14_tags = "selected_tags.csv";

/// The member `key` of our own metadata entry, or JSON's null.
Json own_metadata(const ModelFiles& files, std::string_view key) {
  constexpr int newest_version = 1;
  const auto entry = files.metadata.find("infer");
  if (entry == files.metadata.end()) return nullptr;
  const Json json = parse_json(entry->second);
  const int version = field<int>(json, "version").value_or(0);
  if (version < 1 || version > newest_version) {
    fail(ErrorCode::bad_config, "the entry 'infer' is of version {}; this release reads up to {}",
         version, newest_version);
  }
  return field<Json>(json, key).value_or(nullptr);
}

/// Calls `read`, which may find nothing, and names `source` in its result or its error.
template <typename Read>
auto from_source(std::string_view source, const Read& read) {
  auto value = about(source, read);
  using Result = Sourced<typename decltype(value)::value_type>;
  return value ? std::optional(Result{std::move(*value), std::string(source)}) : std::nullopt;
}

/// The path of a file beside the model, or an empty path. For onnx/model.onnx, Hugging Face keeps
/// such files one folder up. Links are not followed, since in Hugging Face's cache they lead away
/// from the other files.
fs::path neighbour(const fs::path& model, std::string_view name) {
  std::error_code error;
  fs::path path = model.parent_path() / name;
  if (!fs::exists(path, error) &&
      fs::absolute(model, error).lexically_normal().parent_path().filename() == "onnx") {
    path = (model.parent_path() / ".." / name).lexically_normal();
  }
  return !model.empty() && fs::exists(path, error) ? path : "";
}

/// As from_source(), for a JSON file beside the model.
template <typename Read>
auto from_neighbour(const fs::path& model, std::string_view name, const Read& read) {
  const fs::path path = neighbour(model, name);
  return from_source(path.string(), [&]() -> decltype(read(Json{})) {
    if (path.empty()) return std::nullopt;
    return read(parse_json(InputFile(path).read_all(max_config_bytes)));
  });
}

std::optional<Sourced<Labels>> read_labels(const fs::path& file) {
  return from_source(file.string(), [&] {
    return std::optional(
        parse_labels(InputFile(file).read_all(max_config_bytes), file.extension() == ".json"));
  });
}

std::optional<Labels> unless_empty(Labels labels) {
  return labels.empty() ? std::nullopt : std::optional(std::move(labels));
}

}  // namespace

std::optional<Sourced<Labels>> find_labels(const ModelFiles& files, const fs::path& file,
                                           const std::function<bool(std::size_t)>& fits) {
  if (!file.empty()) return read_labels(file);
  auto own = from_source(in_metadata, [&] {
    Labels labels = labels_from_json(own_metadata(files, "labels"));
    if (labels.empty() && files.metadata.contains("names")) {
      labels = labels_from_python(files.metadata.at("names"));
    }
    return unless_empty(labels);
  });
  if (own) return own;
  own = from_neighbour(files.model, "config.json",
                       [](const Json& config) { return unless_empty(labels_from_json(config)); });
  for (const std::string_view name : {wd14_tags, std::string_view("labels.txt")}) {
    const fs::path path = own ? "" : neighbour(files.model, name);
    if (path.empty()) continue;
    own = read_labels(path);
    if (own && !fits(own->value.size())) own.reset();
  }
  return own;
}

bool is_nudenet(const ModelFiles& files, const fs::path& labels) {
  constexpr std::size_t classes = 18;
  const auto found = find_labels(files, labels);
  const auto has = [&](const char* label) { return std::ranges::count(found->value, label) > 0; };
  return found && found->value.size() == classes && has("FEMALE_BREAST_EXPOSED") &&
         has("ARMPITS_COVERED") && has("FACE_FEMALE");
}

std::optional<Sourced<Preprocessing>> find_preprocessing(const ModelFiles& files,
                                                         const fs::path& labels) {
  auto found = from_source(in_metadata, [&] {
    const Json own = own_metadata(files, "preprocessing");
    return own.is_null() ? std::nullopt : std::optional(from_own_format(own));
  });
  if (found) return found;
  found = from_source(in_metadata, [&] { return from_foreign_metadata(files.metadata); });
  if (is_nudenet(files, labels)) {
    Preprocessing steps = preset("nudenet");
    steps.size = found ? found->value.size : Preprocessing::Size{320, 320};
    return {{steps, "NudeNet's labels"}};
  }
  if (found) return found;
  // A WD14 tagger's timm config.json describes another export, which takes other input values.
  const fs::path tags = labels.filename() == wd14_tags ? labels : neighbour(files.model, wd14_tags);
  if (files.takes_channels_last && !tags.empty()) return {{preset("wd14"), tags.string()}};
  found = from_neighbour(files.model, "config.json", [](const Json& config) {
    // Before timm 0.8, the settings lay at the top of the file.
    const bool is_flat = config.contains("architecture") && config.contains("input_size");
    const Json* nested = member(config, "pretrained_cfg");
    const Json* timm = nested == nullptr && is_flat ? &config : nested;
    return timm != nullptr ? std::optional(from_timm(*timm)) : std::nullopt;
  });
  if (found) return found;
  found = from_neighbour(files.model, "preprocess_cfg.json",
                         [](const Json& config) { return std::optional(from_open_clip(config)); });
  if (found) return found;
  found = from_neighbour(files.model, "processor_config.json", [](const Json& config) {
    const Json* nested = member(config, "image_processor");
    return nested != nullptr ? std::optional(from_hugging_face(*nested)) : std::nullopt;
  });
  if (found) return found;
  found = from_neighbour(files.model, "preprocessor_config.json", [](const Json& config) {
    return std::optional(from_hugging_face(config));
  });
  if (found) return found;
  return from_neighbour(files.model, "open_clip_config.json", [](const Json& config) {
    const Json* nested = member(config, "preprocess_cfg");
    return nested != nullptr ? std::optional(from_open_clip(*nested)) : std::nullopt;
  });
}

OutputHints find_output_hints(const ModelFiles& files) {
  OutputHints hints = hints_from_metadata(files.metadata);
  auto scores = from_source(in_metadata, [&] {
    const Json own = own_metadata(files, "scores");
    const auto known =
        own.is_string() ? options::named<Scores>(own.get<std::string>()) : std::nullopt;
    if (!known && !own.is_null())
      fail(ErrorCode::bad_config, "'scores' cannot be {:.60}", own.dump());
    return known;
  });
  // A model that describes itself needs no file beside it, and a config.json there may belong to
  // another model.
  if (!scores && own_metadata(files, "labels").is_null())
    scores = from_neighbour(files.model, "config.json", scores_from_config);
  if (scores) hints.scores = scores->value;
  if (own_metadata(files, "guessed_scores") == true) {
    hints.scores.reset();
  } else {
    hints.is_described = hints.scores || files.metadata.contains("infer") ||
                         hints.task == "classify" ||
                         from_neighbour(files.model, "config.json", [](const Json& config) {
                           return is_hub_config(config) ? std::optional(true) : std::nullopt;
                         });
  }
  return hints;
}

bool holds_a_guess(const ModelFiles& files) { return own_metadata(files, "guessed") == true; }

}  // namespace infer
