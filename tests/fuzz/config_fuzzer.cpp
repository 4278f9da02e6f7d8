// Any text as a labels file, a policy, an option's value, and each description of preprocessing,
// which is then carried out.
#include <cmath>
#include <cstdlib>

#include "base/json.h"
#include "options/table.h"
#include "pictures/config/labels.h"
#include "pictures/config/pipelines.h"
#include "pictures/moderation/hash_list.h"
#include "pictures/vision/prepare/recipe.h"

namespace infer {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

/// Calls `body`, which may refuse its input in the ways that the library does.
template <typename Body>
void attempt(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    require(error.code() == ErrorCode::bad_config || error.code() == ErrorCode::limit_exceeded);
  }
}

void carry_out(const Preprocessing& description) {
  Picture picture(7, 3);
  picture.fill({0, 0, 7, 3}, {0, 100, 255});
  for (const PictureInput& input : {PictureInput{}, PictureInput{.size = {5, 4}}}) {
    attempt([&] {
      const Preprocessing recipe = make_recipe({}, description, input);
      require(!recipe_text(recipe).empty());
      if (std::max(recipe.size->width, recipe.size->height) > 32) return;
      Tensor tensor(input.type, input.shape(*recipe.size));
      preprocess(picture, recipe, input, tensor);
      for (const float value : tensor.values<float>()) require(std::isfinite(value));
    });
  }
}

/// Labels end up in JSON, which throws on what is not UTF-8.
void print(const Labels& labels) { require(!Json(labels).dump().empty()); }

void set_each_option(const std::string& text) {
  Options model;
  ClassifierOptions classifier;
  Policy policy;
  for (const options::Option& row :
       options::of_model(model) + options::of_classifier(classifier) + options::policy(policy)) {
    try {
      row.value.parse(text);
    } catch (const Error& error) {
      require(error.code() == ErrorCode::bad_argument);
    }
  }
  require(!policy.block || (*policy.block >= 0 && *policy.block <= 1));
}

void read(const std::string& text) {
  set_each_option(text);
  attempt([&] {
    const std::array<Juror, 2> models{{{"a", {"cat", "dog, large"}}, {"b", {"cat"}, true, true}}};
    const Policy policy = Rulebook(parse_policy(text), models).policy();
    require(policy.on_error != Verdict::allow);
    require(Rulebook(parse_policy(to_json(policy)), models)
                .judge({{}, {{0, false, {0.5F, 0.5F}}}})
                .score.value_or(0) <= 1);
  });
  attempt([&] { require(!HashList(text, HashList::Matching::exact).has("")); });
  attempt([&] { print(parse_labels(text)); });
  attempt([&] { print(labels_from_python(text)); });
  attempt([&] {
    const Json json = parse_json(text);
    attempt([&] { print(labels_from_json(json)); });
    for (const auto describe : {from_timm, from_hugging_face, from_own_format}) {
      attempt([&] { carry_out(describe(json)); });
    }
  });
  attempt([&] { carry_out(*from_foreign_metadata({{"task", "classify"}, {"imgsz", text}})); });
  attempt([&] {
    carry_out(*from_foreign_metadata(
        {{"Image.BitmapPixelFormat", "Bgr8"}, {"Image.NominalPixelRange", text}}));
  });
}

}  // namespace
}  // namespace infer

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  infer::read({data, data + size});
  return 0;
}
