#pragma once

#include <map>

#include "server/service/served_model.h"

namespace infer::server {

/// The models and the policies that serve between two reloads. A request uses one lineup from start
/// to finish.
class Lineup {
 public:
  /// A policy, and the models that its rules use.
  struct Filter {
    std::string policy;
    Moderator moderator;
    std::vector<ServedModel*> models;
  };

  /// Something on which verdicts rest, and which a reload may change.
  struct Part {
    std::string kind;  ///< "model", "policy" or "list".
    std::string name;
    std::string digest;
    std::string model{};   ///< For a policy as one of several models applies it on its own.
    std::string policy{};  ///< The JSON of which `digest` was taken.
    const ServedModel* loaded = nullptr;  ///< New labels change a model, and not its digest.

    bool operator==(const Part&) const = default;
  };

  static constexpr std::string_view default_policy = "default";

  /// Reuses the models of `earlier` that have not changed. `earlier` may be null. Throws if
  /// anything cannot be loaded.
  Lineup(const Settings& settings, const Lineup* earlier, int workers,
         const hub::Listener& listener, Log& log, Metrics& metrics);

  [[nodiscard]] const std::vector<std::shared_ptr<ServedModel>>& models() const { return models_; }
  [[nodiscard]] const std::vector<std::string>& policies() const { return policies_; }

  /// The policy's filter for one model alone, or for all models if `model` is null. Returns null if
  /// the policy has no rule for them.
  [[nodiscard]] const Filter* filter(const std::string& policy, const ServedModel* model) const;

  /// The block and allow lists, which all policies share.
  [[nodiscard]] Moderator::Lists lists() const {
    return filters_.empty() ? Moderator::Lists{} : filters_.begin()->second.moderator.lists();
  }

  [[nodiscard]] std::vector<Part> parts() const;

  [[nodiscard]] bool is_ready() const {
    return std::ranges::all_of(models_, &ServedModel::is_ready);
  }

 private:
  void add_policy(const std::string& name, const Policy& policy, bool must_fit, Metrics& metrics);

  std::vector<std::shared_ptr<ServedModel>> models_;
  std::vector<std::string> policies_;
  std::map<std::pair<std::string, const ServedModel*>, Filter> filters_;
};

}  // namespace infer::server
