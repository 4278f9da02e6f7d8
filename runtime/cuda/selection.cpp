#include "cuda/selection.h"

#include <cublasLt.h>

#include <cmath>
#include <limits>
#include <sstream>

#include "cuda/launches.h"
#include "cuda/product.h"
#include "cuda/replay.h"

namespace infer::cuda {
namespace {

constexpr std::size_t timed_candidates = 5;

/// A method is named "cudnn.fused 44 2=1 5=3", "cudnn.bare 70" or "cublas": engine, then knobs.
constexpr auto fused_name = "cudnn.fused";
constexpr auto bare_name = "cudnn.bare";
constexpr auto product_name = "cublas";

std::string name_of(const ConvolutionPlan& plan) {
  std::string text =
      fmt::format("{} {}", plan.tail.bias ? fused_name : bare_name, plan.algorithm.engine);
  for (const auto& [knob, value] : plan.algorithm.knobs) text += fmt::format(" {}={}", knob, value);
  return text;
}

std::optional<Algorithm> parse_algorithm(std::istream& text) {
  Algorithm algorithm;
  if (!(text >> algorithm.engine)) return std::nullopt;
  int knob = 0;
  char equals = 0;
  while (text >> knob >> equals) {
    if (knob < 0 || knob >= CUDNN_KNOB_TYPE_COUNTS) return std::nullopt;
    text >> algorithm.knobs[knob];
  }
  return algorithm;
}

std::string axis_text(const Axis& axis) {
  return fmt::format("{} k{} s{} d{} p{},{}", axis.input, axis.kernel, axis.stride, axis.dilation,
                     axis.pad_before, axis.pad_after);
}

const char* name_of(Precision precision) {
  return precision == Precision::fp16 ? "fp16" : precision == Precision::tf32 ? "tf32" : "fp32";
}

}  // namespace

/// The ways to run one convolution.
class Selector::Search {
 public:
  Search(Selector& selector, const Convolution& work, const ConvolutionData& data,
         std::size_t limit, Workspace& workspace)
      : selector_(selector), work_(work), data_(data), limit_(limit), workspace_(workspace) {}

  [[nodiscard]] std::string problem() const {
    const char* activation = can_fuse() ? (is_relu() ? "+relu" : "") : "+other";
    return fmt::format("conv{}+bias{} {} n{} g{} c{}>{} y{} x{} workspace {}",
                       data_.residual != nullptr ? "+add" : "", activation,
                       name_of(selector_.precision_), work_.batch, work_.groups, work_.group_inputs,
                       work_.group_outputs, axis_text(work_.y), axis_text(work_.x), limit_);
  }

  /// Empty unless `name` is of a method that is allowed here and runs.
  [[nodiscard]] std::optional<Method> restore(const std::string& name) const {
    std::istringstream text(name);
    std::string kind;
    text >> kind;
    std::optional<Method> method;
    if (kind == product_name) {
      method = as_product();
    } else if (const auto algorithm = parse_algorithm(text)) {
      const auto plan = graph(kind == fused_name && can_fuse()).build(*algorithm, limit_);
      if (plan) method = on_cudnn(*plan);
    }
    const auto run_once = [&](const Device& device) {
      method->enqueue(device.queue(workspace_.address()));
      device.finish();
    };
    return method && method->kernel == name && attempt(*method, run_once) ? method : std::nullopt;
  }

  [[nodiscard]] Method fastest() const {
    std::optional<Method> best;
    double least = std::numeric_limits<double>::infinity();
    for (const Method& method : candidates()) {
      double seconds = 0;
      const auto time = [&](const Device& device) {
        seconds = seconds_for(device, workspace_.address(), method.enqueue);
        ++selector_.tally_.timed;
      };
      if (!attempt(method, time) || seconds >= least) continue;
      least = seconds;
      best = method;
    }
    if (best) return *best;
    if (refusal_) throw Fault(*refusal_);
    fault(Fault::Kind::lasting, "cuDNN has no convolution engine for {}", problem());
  }

 private:
  [[nodiscard]] bool is_relu() const {
    const Activation& activation = work_.activation;
    return activation.kind == Activation::Kind::clip && activation.alpha == 0 &&
           activation.beta == std::numeric_limits<float>::infinity();
  }

  [[nodiscard]] bool can_fuse() const {
    return is_relu() || work_.activation.kind == Activation::Kind::none;
  }

  [[nodiscard]] ConvolutionGraph graph(bool fused) const {
    const Tail tail = fused ? Tail{data_.residual != nullptr, true, is_relu()} : Tail{};
    return {selector_.target_, work_, tail, selector_.precision_};
  }

  [[nodiscard]] std::vector<Method> candidates() const {
    const std::size_t count = selector_.device_ != nullptr ? timed_candidates : 1;
    std::vector<ConvolutionPlan> plans = graph(can_fuse()).candidates(limit_, count);
    if (plans.empty() && can_fuse()) plans = graph(false).candidates(limit_, count);
    std::vector<Method> methods;
    methods.reserve(plans.size() + 1);
    for (const ConvolutionPlan& plan : plans) methods.push_back(on_cudnn(plan));
    if (auto product = as_product()) methods.push_back(std::move(*product));
    return methods;
  }

  [[nodiscard]] int64_t pixels() const { return work_.batch * work_.y.output * work_.x.output; }

  [[nodiscard]] Enqueue with_epilogue(Enqueue bare) const {
    const int64_t channels = work_.groups * work_.group_outputs;
    return in_sequence(
        {std::move(bare),
         epilogue(selector_.precision_, {pixels() * channels, data_.output, data_.output,
                                         work_.activation, data_.residual, data_.bias, channels})});
  }

  [[nodiscard]] Method on_cudnn(const ConvolutionPlan& plan) const {
    const Enqueue run = [plan, data = data_](const Queue& queue) {
      plan.enqueue(queue.cudnn, data, queue.workspace);
    };
    return {name_of(plan), plan.tail.bias ? run : with_epilogue(run), plan.workspace_bytes};
  }

  /// A 1x1 window that skips nothing is a matrix product. In strict fp32, cuDNN's first choices for
  /// it ask for a workspace the size of the input and the output, and cuBLAS needs no such thing.
  [[nodiscard]] std::optional<Method> as_product() const {
    if (!is_pointwise(work_)) return std::nullopt;
    const MatrixProduct product{.batch = {Shape{}, {}},
                                .rows = pixels(),
                                .columns = work_.group_outputs,
                                .depth = work_.group_inputs,
                                .a = {work_.group_inputs, 1},
                                .b = {1, work_.group_inputs}};
    const std::size_t bytes = product_workspace(limit_);
    return Method{product_name,
                  with_epilogue(multiply(selector_.precision_, product, data_.input, data_.filter,
                                         data_.output, bytes)),
                  bytes};
  }

  /// Calls `use(device)`, if there is a device. False if the method fails and another may not.
  template <typename Use>
  [[nodiscard]] bool attempt(const Method& method, const Use& use) const {
    if (selector_.device_ == nullptr) return true;
    workspace_.grow_to(method.workspace_bytes);
    try {
      use(*selector_.device_);
      return true;
    } catch (const Fault& failure) {
      if (failure.kind() == Fault::Kind::fatal || failure.kind() == Fault::Kind::out_of_memory)
        throw;
      refusal_ = failure;
      return false;
    }
  }

  Selector& selector_;
  const Convolution& work_;
  const ConvolutionData& data_;
  std::size_t limit_;
  Workspace& workspace_;
  mutable std::optional<Fault> refusal_;
};

Selector::Selector(const Device* device, Target target, const std::string& identity,
                   Precision precision, gpu::Cache cache)
    : device_(device),
      target_(std::move(target)),
      precision_(precision),
      stack_(fmt::format("{}, cuDNN {}, cuBLASLt {}, deterministic", identity, cudnnGetVersion(),
                         cublasLtGetVersion())),
      cache_(std::move(cache)) {}

Method Selector::choose(const Convolution& work, const ConvolutionData& data,
                        std::size_t workspace_limit, Workspace& workspace) {
  std::unique_lock<std::recursive_mutex> turn;
  if (device_ != nullptr) turn = device_->turn();
  const Search search(*this, work, data, workspace_limit, workspace);
  const std::string key = fmt::format("{} on {}", search.problem(), stack_);
  const auto known = chosen_.contains(key) ? chosen_[key] : cache_.find(key);
  std::optional<Method> method = known ? search.restore(*known) : std::nullopt;
  ++(method ? tally_.restored : tally_.searched);
  if (!method) {
    method = search.fastest();
    cache_.store(key, method->kernel);
  }
  chosen_[key] = method->kernel;
  return *method;
}

}  // namespace infer::cuda
