#include "quantize/description.h"

#include <array>

#include "base/json.h"
#include "options/names.h"

namespace infer::quantize {
namespace {

using options::name_of;

Json to_json(const Preprocessing& recipe) {
  return {{"size", {recipe.size->height, recipe.size->width}},
          {"resize", {recipe.resize->height, recipe.resize->width}},
          {"fit", name_of(*recipe.fit)},
          {"filter", name_of(*recipe.filter)},
          {"crop_rounding", name_of(*recipe.crop_rounding)},
          {"channels", name_of(*recipe.channels)},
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
  json["guessed"] = true;  // Otherwise a guess, once written, would be taken for a fact.
  if (!setup.is_guessed) json.erase("guessed");
  json["scores"] = name_of(setup.scores);
  json["guessed_scores"] = true;
  if (!setup.are_scores_guessed) json.erase("guessed_scores");
  json["labels"] = setup.labels;
  if (are_numbers(setup.labels)) json.erase("labels");
  entry = json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace infer::quantize
