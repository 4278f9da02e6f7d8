#include "hub/architectures.h"

#include <regex>

#include "base/file.h"
#include "base/os/library.h"
#include "hub/name.h"
#include "hub/networks.h"

namespace infer::hub {
namespace {

namespace fs = std::filesystem;

struct Architecture {
  std::string_view key;  ///< The key in config.json: timm's or transformers'.
  const char* pattern;   ///< A regular expression.
  std::string (*build)(Builder&, const Json&);
};

constexpr std::string_view timm_key = "architecture";
constexpr std::string_view transformers_key = "model_type";

constexpr Architecture architectures[] = {
    {timm_key, "resnet[0-9]+|wide_resnet[0-9]+_2|resnext[0-9]+_[0-9x]+d", timm_resnet},
    {timm_key, "mobilenetv2_[0-9]+d?|(tf_)?efficientnet_b[0-8]", timm_inverted_residuals},
    {timm_key, "inception_v3", timm_inception},
    {timm_key, "(vit|deit)_(tiny|small|base|large|huge)_patch[0-9]+_[0-9]+", timm_vit},
    {transformers_key, "resnet", transformers_resnet},
    {transformers_key, "mobilenet_v2", transformers_mobilenet},
    {transformers_key, "efficientnet", transformers_efficientnet},
    {transformers_key, "vit", transformers_vit},
};

/// The `model_args` of timm that are safe to accept: the weights' shapes show them, the builders
/// read them, or they matter only in training.
constexpr const char* harmless_arguments =
    "num_classes|in_chans|img_size|patch_size|embed_dim|depth|num_heads|mlp_ratio|qkv_bias|"
    "global_pool|.*drop.*|pretrained.*";

bool matches(const char* pattern, const std::string& text) {
  constexpr std::size_t longest = 64;  // The matcher recurses.
  return text.size() <= longest && std::regex_match(text, std::regex(pattern));
}

bool is_timm(const Json& config) { return member(config, timm_key) != nullptr; }

const Architecture& architecture_of(const Json& config) {
  const std::string_view key = is_timm(config) ? timm_key : transformers_key;
  const std::string name = field<std::string>(config, key).value_or("");
  const auto* found = std::ranges::find_if(architectures, [&](const Architecture& each) {
    return each.key == key && matches(each.pattern, name);
  });
  if (found == std::end(architectures))
    fail(ErrorCode::unsupported_model, "infer cannot build the architecture '{:.60}'", name);
  const Json arguments = field<Json>(config, "model_args").value_or(Json::object());
  for (const auto& [argument, value] : arguments.items()) {
    if (!matches(harmless_arguments, argument))
      fail(ErrorCode::unsupported_model, "its model_args set {:.60}, which infer does not support",
           argument);
  }
  if (found->build != timm_vit) {
    for (const Json* settings : {&config, &arguments})
      expect_setting(*settings, "global_pool", "avg");
  }
  return *found;
}

std::string as_shell_word(const std::string& text) {
  if (percent_encoded(text, "-_./:@") == text) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

/// The library's folder may be lib/ or lie deeper, as on Debian.
std::string export_script() {
  for (fs::path folder = own_folder(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (const fs::path script = folder / "share/infer/export.py"; fs::exists(script))
      return script.string();
  }
  return "models/export.py";
}

template <typename Body>
auto or_advise(const Json& config, const Origin& origin, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_model) throw;
    advise_export(config, origin, error.what());
  }
}

}  // namespace

Json read_json(const fs::path& file) { return parse_json(InputFile(file).read_all(1U << 24U)); }

void advise_export(const Json& config, const Origin& origin, std::string_view reason) {
  const bool is_local = origin.revision.empty();
  if (!is_timm(config)) {
    fail(ErrorCode::unsupported_model,
         "{}. Export it: pip install optimum-onnx && optimum-cli export onnx --model {}{} exported",
         reason, as_shell_word(origin.place), is_local ? " --task image-classification" : "");
  }
  const std::string source = is_local ? "local-dir:" + origin.place
                                      : fmt::format("hf-hub:{}@{}", origin.place, origin.revision);
  fail(ErrorCode::unsupported_model,
       "{}. Export it: pip install timm onnx && python {} timm {} -o exported.onnx", reason,
       as_shell_word(export_script()), as_shell_word(source));
}

void check_architecture(const Json& config, const Origin& origin) {
  or_advise(config, origin, [&] { return &architecture_of(config); });
}

bool has_imagenet_classes(const Json& config) {
  const Json timm = field<Json>(config, "pretrained_cfg").value_or(config);
  return is_timm(config) && field<int>(config, "num_classes") == 1000 &&
         !config.contains("label_names") && !timm.contains("label_names") &&
         !timm.contains("labels");
}

std::string build_graph(const fs::path& folder, const Origin& origin) {
  const Json config = about(config_file, [&] { return read_json(folder / config_file); });
  return or_advise(config, origin, [&] {
    const Architecture& architecture = architecture_of(config);
    if (!fs::exists(fs::symlink_status(folder / weights_file)))
      fail(ErrorCode::unsupported_model, "it has no {}", weights_file);
    Builder builder(about(weights_file, [&] { return read_safetensors(folder / weights_file); }));
    if (has_imagenet_classes(config) && fs::exists(folder / imagenet_file)) {
      const Json labels = about(imagenet_file, [&] {
                            return field<Json>(read_json(folder / imagenet_file), "id2label");
                          }).value_or(Json());
      Json names = Json::array();
      while (const Json* name = member(labels, std::to_string(names.size())))
        names.push_back(*name);
      builder.description = Json{{"version", 1}, {"labels", names}}.dump();
    }
    return architecture.build(builder, config);
  });
}

}  // namespace infer::hub
