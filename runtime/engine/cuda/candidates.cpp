#include "engine/cuda/candidates.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "engine/cuda/launches.h"
#include "engine/cuda/overflow.h"

namespace infer::cuda {
namespace {

// cuDNN's methods have names such as "cudnn.bare 34 2=1 5=3 planar by 16". The parts are the
// engine, its knobs, the form (omitted if direct), and the pictures per call (omitted for the whole
// batch).
constexpr auto fused_name = "cudnn.fused";
constexpr auto bare_name = "cudnn.bare";
constexpr std::array form_names{"", " padded", " planar"};

std::optional<Algorithm> parse_algorithm(std::istream& text) {
  Algorithm algorithm;
  if (!(text >> algorithm.engine)) return std::nullopt;
  int knob = 0;
  char equals = 0;
  while (text >> knob >> equals) {
    if (knob < 0 || knob >= most_knobs) return std::nullopt;
    text >> algorithm.knobs[knob];
  }
  text.clear();
  return algorithm;
}

Form parse_form(std::istream& text, int64_t batch) {
  Form form{.pictures = batch};
  for (std::string word; text >> word;) {
    if (word == "padded") form.kind = Form::Kind::padded;
    if (word == "planar") form.kind = Form::Kind::planar;
    if (word == "by") text >> form.pictures;
  }
  form.pictures = std::clamp<int64_t>(form.pictures, 1, batch);
  return form;
}

std::string axis_text(const Axis& axis) {
  return fmt::format("{} k{} s{} d{} p{},{}", axis.input, axis.kernel, axis.stride, axis.dilation,
                     axis.pad_before, axis.pad_after);
}

const char* name_of(Precision precision) {
  return precision == Precision::fp16 ? "fp16" : precision == Precision::tf32 ? "tf32" : "fp32";
}

bool is_relu(const Activation& activation) {
  return is_fusable(activation) && activation.kind == Activation::Kind::clip;
}

/// Timing a small layer costs little, and that is where cuDNN's ranking is least sure.
std::size_t count_to_time(const Convolution& work) {
  constexpr int64_t small_layer = int64_t{1} << 29U;  // Multiplications.
  const int64_t outputs =
      work.batch * work.y.output * work.x.output * work.groups * work.group_outputs;
  return work.group_inputs * work.y.kernel * work.x.kernel < small_layer / outputs ? 8 : 5;
}

}  // namespace

Candidates::Candidates(const Device* device, const Target& target, Weights& weights,
                       const Problem& problem, std::size_t workspace_limit)
    : device_(device),
      target_(target),
      weights_(weights),
      problem_(problem),
      work_(problem.work),
      limit_(workspace_limit) {
  if (problem.defers_ceiling) work_.activation.beta = INFINITY;
}

std::string Candidates::description() const {
  const ConvolutionData& data = problem_.data;
  const char* activation =
      is_relu(work_.activation) ? "+relu" : (is_fusable(work_.activation) ? "" : "+other");
  const Staging whole(work_, data, {.pictures = work_.batch}, problem_.elements);
  return fmt::format(
      "{}{}+bias{}{} {} n{} g{} c{}>{} y{} x{} pitch {},{},{} aligned {} workspace {}",
      problem_.is_fully_connected ? "gemm" : "conv", data.residual != nullptr ? "+add" : "",
      activation, problem_.watch.empty() ? "" : "+watch", name_of(problem_.elements.precision),
      work_.batch, work_.groups, work_.group_inputs, work_.group_outputs, axis_text(work_.y),
      axis_text(work_.x), work_.input_pitch, data.residual != nullptr ? work_.residual_pitch : 0,
      work_.output_pitch, whole.storage().alignment, limit_);
}

std::vector<Method> Candidates::list() {
  std::vector<Method> methods = problem_.is_fully_connected ? on_cublas()
                                : is_depthwise(work_)       ? on_depthwise_kernels()
                                                            : on_libraries();
  if (!std::ranges::all_of(methods, &Method::is_last_resort)) {
    std::erase_if(methods, [](const Method& method) { return method.is_last_resort; });
  } else if (!methods.empty()) {
    methods.resize(1);
  }
  return methods;
}

std::vector<Method> Candidates::on_libraries() {
  constexpr std::size_t of_other_forms = 2;
  const Precision precision = problem_.elements.precision;
  std::vector<Method> methods;
  const auto lacks_any = [&] { return std::ranges::all_of(methods, &Method::is_last_resort); };
  const auto add_if = [&](Form::Kind kind, bool may_be_faster) {
    if (lacks_any() || (device_ != nullptr && may_be_faster))
      add_form(kind, of_other_forms, methods);
  };

  add_form(Form::Kind::direct, count_to_time(work_), methods);
  if (is_pointwise(work_)) {
    std::ranges::move(on_cublas(), std::back_inserter(methods));
  } else {
    const bool is_strict = precision == Precision::fp32;
    const bool widens = has_odd_channels(work_, precision);
    if (widens || has_uneven_padding(work_)) add_if(Form::Kind::padded, is_strict || widens);
    if (precision != Precision::fp16) add_if(Form::Kind::planar, is_strict);
  }
  return methods;
}

std::optional<Method> Candidates::restore(const std::string& name) {
  std::istringstream text(name);
  std::string kind;
  text >> kind;
  std::vector<Method> methods;
  if (kind.starts_with("cublas")) {
    if (is_pointwise(work_) || problem_.is_fully_connected) methods = on_cublas();
  } else if (is_depthwise(work_) && !problem_.is_fully_connected) {
    methods = on_depthwise_kernels();
  } else if (const auto algorithm = parse_algorithm(text);
             algorithm && !problem_.is_fully_connected) {
    const Staging staging(work_, problem_.data, parse_form(text, work_.batch), problem_.elements);
    const bool planar = staging.storage().planar;
    if (staging.bytes() > limit_ || (planar && problem_.elements.precision == Precision::fp16)) {
      return std::nullopt;
    }
    const bool fused = kind == fused_name && is_fusable(work_.activation) && !planar;
    if (const auto plan = graph(staging, fused).build(*algorithm, limit_ - staging.bytes())) {
      methods.push_back(on_cudnn(staging, *plan));
    }
  }
  const auto found = std::ranges::find(methods, name, &Method::kernel);
  return found != methods.end() && !found->is_last_resort ? std::optional(*found) : std::nullopt;
}

/// Adds the candidates of one form. Splits the batch further while that may fit a better engine
/// into the workspace limit.
void Candidates::add_form(Form::Kind kind, std::size_t count, std::vector<Method>& methods) {
  for (int64_t pictures = work_.batch;; count = 1) {
    const Staging staging(work_, problem_.data, {kind, pictures}, problem_.elements);
    std::size_t needed = staging.bytes();
    if (needed <= limit_) {
      const auto ask = [&](bool fused) {
        return graph(staging, fused).offer(limit_ - needed, device_ != nullptr ? count : 0);
      };
      const bool fuses = is_fusable(work_.activation) && kind != Form::Kind::planar;
      Offer offer = ask(fuses);
      if (fuses && offer.plans.empty()) offer = ask(false);
      for (const ConvolutionPlan& plan : offer.plans) methods.push_back(on_cudnn(staging, plan));
      const bool suffices =
          device_ == nullptr && !std::ranges::all_of(methods, &Method::is_last_resort);
      if (offer.wanted_bytes == 0 || suffices) return;
      needed += offer.wanted_bytes;
    }
    const auto fitting = static_cast<int64_t>(pictures * limit_ / needed);
    if (fitting == 0) return;
    pictures = divide_up(work_.batch, divide_up(work_.batch, fitting));
  }
}

ConvolutionGraph Candidates::graph(const Staging& staging, bool fused) {
  const Tail tail =
      fused ? Tail{problem_.data.residual != nullptr, true, is_relu(work_.activation)} : Tail{};
  return {target_, staging.part(), staging.storage(), tail, problem_.elements.precision, trouble_};
}

Method Candidates::on_cudnn(const Staging& staging, const ConvolutionPlan& plan) const {
  std::string name =
      fmt::format("{} {}", plan.tail.bias ? fused_name : bare_name, plan.algorithm.engine);
  for (const auto& [knob, value] : plan.algorithm.knobs) name += fmt::format(" {}={}", knob, value);
  name += form_names.at(static_cast<std::size_t>(staging.form().kind));
  if (staging.form().pictures < work_.batch) name += fmt::format(" by {}", staging.form().pictures);
  const auto filter =
      weights_.upload(problem_.filter->source, staging.filter_order(), problem_.elements.precision);
  return {.kernel = name,
          .launches = staging.launches(plan, filter->memory.get()),
          .workspace_bytes = staging.bytes() + plan.workspace_bytes,
          .watch = plan.tail.bias ? problem_.watch : Launches{},
          .filter = filter,
          .is_last_resort = is_last_resort(plan.algorithm, work_)};
}

/// A 1x1 convolution with stride 1 is a matrix product. In strict fp32, cuDNN's first choices for
/// it need a workspace as large as the input and the output, which cuBLAS does not.
std::vector<Method> Candidates::on_cublas() {
  const ConvolutionData& data = problem_.data;
  const MatrixProduct product{.batch = {Shape{}, {}},
                              .rows = work_.batch * work_.y.output * work_.x.output,
                              .columns = work_.group_outputs,
                              .depth = work_.group_inputs,
                              .a = {work_.input_pitch, 1},
                              .b = {1, work_.group_inputs}};
  std::vector<Method> methods;
  const auto add = [&](const char* name, const ProductData& operands, const Launches& tail) {
    unless_refused(trouble_, [&] {
      const ProductPlan plan =
          plan_product(device_, problem_.elements.precision, product, operands, limit_);
      methods.push_back({name, plan.launches + tail, plan.workspace_bytes,
                         tail.empty() ? problem_.watch : Launches{}, problem_.filter});
    });
  };
  if (is_fusable(work_.activation)) {
    add("cublas.fused",
        {data.input, data.filter, data.output, work_.output_pitch, data.bias, data.residual,
         work_.residual_pitch, is_relu(work_.activation)},
        {});
  }
  add("cublas", {data.input, data.filter, data.output, work_.output_pitch},
      convolution_tail(problem_.elements, work_, data));
  return methods;
}

std::vector<Method> Candidates::on_depthwise_kernels() const {
  std::vector<Method> methods;
  for (auto& [pixels, launches] :
       depthwise(problem_.elements, work_, problem_.data, problem_.input_ceiling)) {
    methods.push_back(
        {.kernel = pixels == 1 ? "depthwise.cuda" : fmt::format("depthwise.cuda by {}", pixels),
         .launches = std::move(launches),
         .filter = problem_.filter});
  }
  return methods;
}

}  // namespace infer::cuda
