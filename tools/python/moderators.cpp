// Moderator.
#include "encoded.h"
#include "frontend/result.h"
#include "options.h"

namespace infer::python {
namespace {

using namespace nb::literals;
using SharedModerator = Exclusive<Moderator>;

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

nb::object moderate(SharedModerator& self, nb::handle given) {
  const Encoded file(given, self.shared().setup().limits);
  return call("json", "loads", self.use([&](Moderator& moderator) {
    const Moderation result = file.contents ? moderator.moderate(file.contents->bytes())
                                            : moderator.moderate_file(file.path);
    return cli::result_json(file.path.string(), result, moderator).text();
  }));
}

nb::object censor(SharedModerator& self, nb::handle given) {
  const Encoded file(given, self.shared().setup().limits);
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
