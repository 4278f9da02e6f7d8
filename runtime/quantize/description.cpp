#include "quantize/description.h"

#include <array>

#include "base/json.h"

namespace infer::quantize {
namespace {

/// `names` are in the order of the enumeration.
template <typename Choice>
const char* name_of(Choice choice, std::initializer_list<const char*> names) {
  return std::data(names)[static_cast<std::size_t>(choice)];
}

Json to_json(const Preprocessing& recipe) {
  return {{"size", {recipe.size->height, recipe.size->width}},
          {"resize", {recipe.resize->height, recipe.resize->width}},
          {"fit", name_of(*recipe.fit, {"cover", "stretch", "contain", "pad"})},
          {"filter", name_of(*recipe.filter, {"nearest", "box", "bilinear", "hamming", "bicubic",
                                              "lanczos", "opencv", "linear", "linear_aligned"})},
          {"crop_rounding", name_of(*recipe.crop_rounding, {"to_even", "down"})},
          {"channels", name_of(*recipe.channels, {"rgb", "bgr"})},
          {"scale", *recipe.scale},
          {"mean", *recipe.mean},
          {"deviation", *recipe.deviation},
          {"fill", *recipe.fill}};
}

bool are_numbers(const std::vector<std::string>& labels) {
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] != std::to_string(i)) return false;
  }
  return true;
}

}  // namespace

void describe(const Classifier::Setup& setup, std::map<std::string, std::string>& metadata) {
  std::string& entry = metadata["infer"];
  Json json = Json::parse(entry, nullptr, false, true);
  if (!json.is_object()) json = Json::object();
  json["version"] = 1;
  json["preprocessing"] = to_json(setup.preprocessing);
  json["guessed"] = true;  // Or else, written down, it would pass for a fact.
  if (!setup.is_guessed) json.erase("guessed");
  json["labels"] = setup.labels;
  if (are_numbers(setup.labels)) json.erase("labels");
  entry = json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace infer::quantize
