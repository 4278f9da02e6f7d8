#include "engine/session/cpu_planner.h"

#include "base/log.h"
#include "engine/session/device.h"
#include "engine/session/fixed_layers.h"

namespace infer {
namespace {

Options with_pool(Options options) {
  if (!options.pool) options.pool.emplace(options.threads);
  return options;
}

}  // namespace

CpuPlanner::CpuPlanner(Network& network, const Options& options, Reload reload)
    : network_(network),
      reload_(std::move(reload)),
      options_(with_pool(options)),
      backend_(open_cpu(options_, &vault_)) {
  if (!backend_->fusions().integers) dequantize_weights(network.graph);
}

void CpuPlanner::claim_weights() {
  has_claimed_weights_ = true;
  for (const ValueId value : weights_of_fixed_layers(network_)) {
    std::optional<Tensor>& weights = network_.graph.values[value].constant;
    weights = vault_.deposit(weights.value());
  }
}

SharedPlan CpuPlanner::plan(const Signature& inputs) {
  const std::scoped_lock lock(mutex_);
  SharedPlan& kept = plans_[inputs];
  if (kept) return kept;
  // An entry without a plan stays if this throws, so there is a trim before as well as after.
  trim();
  SharedPlan plan = kept = make_plan(inputs);
  if (first_plan_.expired()) first_plan_ = plan;
  trim();
  const Plan& summary = plan->program->plan();
  if (!inputs.stage) {
    log(options_, LogLevel::debug,
        fmt::format("planned for {}: {} steps in an arena of {} bytes", types_text(inputs.types),
                    summary.steps.size(), summary.arena_bytes));
  }
  return plan;
}

SharedPlan CpuPlanner::lower(const Graph& optimized, const Signature& inputs) {
  const std::scoped_lock lock(mutex_);
  return std::make_shared<const CompiledPlan>(lower_graph(optimized, backend_, inputs));
}

void CpuPlanner::trim() {
  const SharedPlan first = first_plan_.lock();
  plans_.trim(options_.plan_cache_limit, 2, [&](const SharedPlan& plan) -> std::size_t {
    return plan && plan != first ? plan->own_bytes : 0;
  });
}

Graph CpuPlanner::readable_graph() const {
  const std::scoped_lock lock(mutex_);
  Graph readable = graph();
  for (Value& value : readable.values) {
    if (value.constant) value.constant = vault_.readable(*value.constant);
  }
  return readable;
}

/// Weights that were freed once a Session had them packed must be read again for a first picture.
SharedPlan CpuPlanner::make_plan(Signature inputs) {
  if (inputs.is_of_pictures && !rounds_pictures_.has_value()) {
    rounds_pictures_ = cpu_rounds() && (!vault_.has_gaps() || borrow_weights());
  }
  if (has_claimed_weights_ && rounds_pictures_ == false) inputs.is_of_pictures = false;
  SharedPlan plan = compile(inputs.stage ? *inputs.stage : graph(), backend_, inputs);
  if (inputs.is_of_pictures) vault_.drop_borrowed();
  return plan;
}

bool CpuPlanner::borrow_weights() {
  const std::optional<Graph> again = reload_();
  if (!again) {
    log(options_, LogLevel::debug, "pictures run in fp32, since the weights cannot be read again");
    return false;
  }
  for (std::size_t i = 0; i < graph().values.size(); ++i) {
    if (const auto& tensor = graph().values[i].constant)
      vault_.borrow(*tensor, again->values.at(i).constant.value());
  }
  return true;
}

}  // namespace infer
