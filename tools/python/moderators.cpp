// Moderator.
#include <fmt/format.h>

#include <charconv>

#include "base/text.h"
#include "encoded.h"
#include "options.h"

namespace infer::python {
namespace {

using namespace nb::literals;
using SharedModerator = Exclusive<Moderator>;

/// The double with the float's own digits, as the command prints them: 0.3, not 0.30000001192.
double as_printed(float score) {
  const std::string digits = fmt::to_string(score);
  double number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

template <typename Items, typename Convert = std::identity>
nb::list list_of(const Items& items, const Convert& convert = {}) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

template <typename Found>
nb::dict finding(const Found& found) {
  const nb::dict item;
  item["index"] = found.index;
  item["label"] = text(found.label);
  item["score"] = as_printed(found.score);
  if constexpr (std::is_same_v<Found, Detection>) item["box"] = list_of(found.box);
  return item;
}

void add_scores(nb::dict& dict, const Moderation& result, ModelTask task) {
  if (result.error) {
    dict["error"] = nb::dict();
    dict["error"]["code"] = to_string(result.error->code());
    dict["error"]["message"] = text(result.error->what());
    return;
  }
  if (!result.placement.device.empty()) dict["device"] = result.placement.device;
  if (!result.placement.reason.empty()) dict["fallback_reason"] = text(result.placement.reason);
  if (task == ModelTask::classes)
    dict["predictions"] = list_of(result.predictions, finding<Prediction>);
  if (task == ModelTask::boxes) dict["detections"] = list_of(result.detections, finding<Detection>);
  if (!result.embedding.empty()) dict["embedding"] = list_of(result.embedding, as_printed);
}

void add_account(nb::dict& dict, const Moderation& result, const Moderator& moderator) {
  const auto& [sha256, format, width, height] = result.identity;
  if (!sha256.empty()) dict["sha256"] = sha256;
  if (!format.empty()) {
    dict["format"] = format;
    dict["width"] = width;
    dict["height"] = height;
  }
  if (moderator.jurors().size() > 1) dict["model"] = moderator.jurors()[result.model].name;
  dict["model_digest"] = result.model_digest;
  dict["policy_digest"] = result.policy_digest;
  if (!result.match) return;
  dict["match"] = nb::dict();
  dict["match"]["hash"] = result.match->hash;
  dict["match"]["distance"] = result.match->distance;
}

/// As Result in infer/_native.pyi.
nb::dict to_dict(const std::filesystem::path& file, const Moderation& result,
                 const Moderator& moderator) {
  nb::dict dict;
  dict["file"] = text(name_as_utf8(file.string()));
  add_scores(dict, result, moderator.setup(result.model).task);
  add_account(dict, result, moderator);
  dict["verdict"] = to_string(result.verdict);
  dict["score"] = result.score ? nb::cast(as_printed(*result.score)) : nb::none();
  dict["rule"] = result.rule.empty() ? nb::none() : nb::object(text(result.rule));
  dict["frames"] = nb::dict();
  dict["frames"]["seen"] = result.frames.seen;
  dict["frames"]["total"] = result.frames.total;
  if (result.view.name.empty()) return dict;
  dict["frames"]["worst"] = result.frames.worst;
  dict["frames"]["seconds"] = as_printed(static_cast<float>(result.frames.worst_seconds));
  dict["view"] = nb::dict();
  dict["view"]["name"] = result.view.name;
  dict["view"]["box"] = list_of(result.view.box);
  dict["views"] = result.views;
  dict["rule_scores"] = nb::dict();
  for (const auto& [rule, score] : result.rule_scores) {
    dict["rule_scores"][text(rule)] = as_printed(score);
  }
  return dict;
}

/// `models` is one, or a dict by name.
void construct(SharedModerator* self, nb::handle models, const nb::kwargs& keywords) {
  Policy policy;
  ClassifierOptions classifier;
  std::vector<std::string> settings;
  set_keywords(options::policy(policy) + options::lists(policy) +
                   options::of_classifier(classifier) + options::model_settings(settings),
               keywords);
  nb::dict by_name;
  if (nb::isinstance<nb::dict>(models)) {
    by_name = nb::borrow<nb::dict>(models);
  } else {
    by_name[""] = models;
  }
  std::vector<std::string> names;
  for (const auto& [name, model] : by_name) names.emplace_back(nb::str(name).c_str());
  std::vector<NamedPredictor> named;
  for (const auto& [key, given] : by_name) {
    if (!nb::isinstance<Model>(given))
      throw nb::type_error("a moderator takes a Model, or a dict of them");
    const auto& model = nb::cast<const Model&>(given);
    const std::string& name = names[named.size()];
    const ClassifierOptions own = options::options_for_model(name, names, classifier, settings);
    named.push_back({name, without_gil([&] { return Predictor(model, own); })});
  }
  new (self) SharedModerator(without_gil([&] {
    Moderator moderator(named, policy);
    for (const std::string& warning : moderator.lists().warnings)
      hold_message(LogLevel::notice, warning);
    return moderator;
  }));
}

nb::dict moderate(SharedModerator& self, nb::handle given) {
  const Encoded file(given);
  return to_dict(file.path, self.use([&](Moderator& moderator) {
    return file.contents ? moderator.moderate(file.contents->bytes())
                         : moderator.moderate_file(file.path);
  }),
                 self.shared());
}

nb::object censor(SharedModerator& self, nb::handle given) {
  const Encoded file(given);
  return to_array(self.use([&](Moderator& moderator) {
    PictureReader picture = file.open(moderator.setup().limits);
    return moderator.censor(picture);
  }));
}

}  // namespace

void bind_moderators(nb::module_& module) {
  nb::class_<SharedModerator>(module, "Moderator", "Judges pictures by a policy.")
      .def("__init__", construct, "model"_a, "options"_a)
      .def("moderate", moderate, "picture"_a,
           "What `infer moderate --json` says of a path or a file's contents, bad ones included.")
      .def("censor", censor, "picture"_a,
           "The first frame as RGB, with the offending regions blurred.")
      .def_prop_ro(
          "policy",
          [](const SharedModerator& self) {
            return call("json", "loads", to_json(self.shared().policy()));
          },
          "As a policy file would hold it.")
      .def_prop_ro(
          "digest",
          [](const SharedModerator& self) {
            return without_gil([&] { return self.shared().digest(); });
          },
          "Changes with any model, label, preprocessing, rule, list or limit.")
      .def_prop_ro("max_file_size", [](const SharedModerator& self) {
        return self.shared().setup().limits.file_bytes;
      });
}

}  // namespace infer::python
