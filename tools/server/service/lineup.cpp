#include "server/service/lineup.h"

#include "base/error.h"
#include "base/text.h"
#include "frontend/model_name.h"
#include "frontend/result.h"
#include "infer/hashes.h"
#include "options/table.h"

namespace infer::server {

Lineup::Lineup(const Settings& settings, const Lineup* earlier, int workers,
               const hub::Listener& listener, Log& log, Metrics& metrics) {
  std::vector<std::string> names(settings.models.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    names[i] =
        earlier != nullptr ? earlier->models_[i]->name() : name_model(settings.models[i]).name;
  for (const std::string& argument : settings.models) {
    const std::string& name = names[models_.size()];
    if (std::ranges::count(models_, name, &ServedModel::name) > 0) {
      fail(ErrorCode::bad_argument, "two models are named '{}'; give one as NAME=FILE", name);
    }
    const hub::Located located =
        hub::locate(name_model(argument).file, listener, settings.options.limits);
    const auto before = earlier != nullptr ? earlier->models_[models_.size()] : nullptr;
    models_.push_back(before && before->is_current(located)
                          ? before
                          : std::make_shared<ServedModel>(
                                name, located,
                                options::options_for_model(name, names, settings.classifier,
                                                           settings.model_settings),
                                settings, workers, log, metrics));
  }

  const Policy& usual = settings.policy;
  const bool is_given = usual.review || usual.block || !usual.file.empty() ||
                        !usual.block_list.empty() || !usual.allow_list.empty();
  add_policy(std::string(default_policy), usual, is_given, metrics);
  for (std::string_view file : settings.named_policies) {
    const std::string name(take_until(file, '='));
    if (name.empty() || file.empty() || std::ranges::count(policies_, name) > 0) {
      fail(ErrorCode::bad_argument,
           "--named-policy takes NAME=FILE, with a different name for each policy");
    }
    add_policy(name, {.file = file, .block_list = usual.block_list, .allow_list = usual.allow_list},
               true, metrics);
  }
}

void Lineup::add_policy(const std::string& name, const Policy& policy, bool must_fit,
                        Metrics& metrics) {
  policies_.push_back(name);
  std::vector<Juror> jurors;
  jurors.reserve(models_.size());
  for (const auto& model : models_) {
    jurors.push_back(model->takes_pictures()
                         ? NamedPredictor{model->name(), model->predictor()}.juror()
                         : Juror{model->name()});
  }
  const auto add_filter = [&](const ServedModel* only, const Policy& settled) {
    std::vector<NamedPredictor> named;
    std::vector<ServedModel*> used;
    for (const auto& model : models_) {
      const bool has_rule =
          models_.size() == 1 || std::ranges::count(settled.rules, model->name(), &Rule::model) > 0;
      if (settled.rules.empty() || (only != nullptr ? model.get() != only : !has_rule)) continue;
      named.push_back({model->name(), model->predictor()});
      used.push_back(model.get());
      metrics.expect_verdicts(model->name(), name, settled);
    }
    if (!used.empty())
      filters_.emplace(std::pair(name, only), Filter{name, {named, settled}, used});
  };
  add_filter(nullptr, settle_policy(policy, jurors));
  for (std::size_t i = 0; models_.size() > 1 && i < models_.size(); ++i)
    add_filter(models_[i].get(), settle_policy(policy, jurors, i));
  if (must_fit && filter(name, nullptr) == nullptr) {
    fail(ErrorCode::bad_config, "model '{}' cannot moderate: {}", models_.front()->name(),
         no_policy_advice);
  }
}

std::vector<Lineup::Part> Lineup::parts() const {
  std::vector<Part> parts;
  parts.reserve(models_.size());
  for (const auto& model : models_) {
    parts.push_back({.kind = "model",
                     .name = model->name(),
                     .digest = model->model().digest(),
                     .loaded = model.get()});
  }
  for (const auto& [key, each] : filters_) {
    const std::string policy = to_json(each.moderator.policy());
    parts.push_back({"policy", each.policy, sha256(std::as_bytes(std::span(policy))),
                     key.second != nullptr ? key.second->name() : "", policy});
  }
  const Moderator::Lists all = lists();
  if (all.blocked) parts.push_back({"list", "block_list", all.blocked_digest});
  if (all.allowed) parts.push_back({"list", "allow_list", all.allowed_digest});
  return parts;
}

const Lineup::Filter* Lineup::filter(const std::string& policy, const ServedModel* model) const {
  const auto found = filters_.find({policy, models_.size() > 1 ? model : nullptr});
  return found != filters_.end() ? &found->second : nullptr;
}

}  // namespace infer::server
