#include "cuda/candidates.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "cuda/launches.h"

namespace infer::cuda {
namespace {

// A name is "cublas", "cublas.fused", or such as "cudnn.bare 34 2=1 5=3 planar by 16": the engine,
// its knobs, the form unless it is direct, and the pictures in a call unless they are all.
constexpr auto fused_name = "cudnn.fused";
constexpr auto bare_name = "cudnn.bare";
constexpr std::array form_names{"", " padded", " planar"};

std::optional<Algorithm> parse_algorithm(std::istream& text) {
  Algorithm algorithm;
  if (!(text >> algorithm.engine)) return std::nullopt;
  int knob = 0;
  char equals = 0;
  while (text >> knob >> equals) {
    if (knob < 0 || knob >= CUDNN_KNOB_TYPE_COUNTS) return std::nullopt;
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
  return activation.kind == Activation::Kind::clip && activation.alpha == 0 &&
         activation.beta == INFINITY;
}

/// Timing a small layer costs little, and that is where cuDNN's ranking is least sure.
std::size_t count_to_time(const Convolution& work) {
  constexpr int64_t small_layer = int64_t{1} << 29U;  // Multiplications.
  const int64_t outputs =
      work.batch * work.y.output * work.x.output * work.groups * work.group_outputs;
  return work.group_inputs * work.y.kernel * work.x.kernel < small_layer / outputs ? 8 : 5;
}

}  // namespace

bool is_fusable(const Activation& activation) {
  return is_relu(activation) || activation.kind == Activation::Kind::none;
}

Candidates::Candidates(const Device* device, const Target& target, const Problem& problem,
                       std::size_t workspace_limit)
    : device_(device),
      target_(target),
      problem_(problem),
      work_(problem.work),
      limit_(workspace_limit) {}

std::string Candidates::description() const {
  const char* activation =
      is_relu(work_.activation) ? "+relu" : (is_fusable(work_.activation) ? "" : "+other");
  return fmt::format("conv{}+bias{} {} n{} g{} c{}>{} y{} x{} workspace {}",
                     problem_.data.residual != nullptr ? "+add" : "", activation,
                     name_of(problem_.elements.precision), work_.batch, work_.groups,
                     work_.group_inputs, work_.group_outputs, axis_text(work_.y),
                     axis_text(work_.x), limit_);
}

std::vector<Method> Candidates::list() {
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
  if (!lacks_any()) {
    std::erase_if(methods, [](const Method& method) { return method.is_last_resort; });
  } else if (!methods.empty()) {
    methods.resize(1);
  }
  return methods;
}

std::optional<Method> Candidates::restore(const std::string& name) {
  std::istringstream text(name);
  std::string kind;
  text >> kind;
  std::vector<Method> methods;
  if (kind.starts_with("cublas")) {
    if (is_pointwise(work_)) methods = on_cublas();
  } else if (const auto algorithm = parse_algorithm(text)) {
    const Staging staging(work_, parse_form(text, work_.batch), problem_.elements);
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

/// Splits the batch for as long as that may bring a better engine within the limit.
void Candidates::add_form(Form::Kind kind, std::size_t count, std::vector<Method>& methods) {
  for (int64_t pictures = work_.batch;; count = 1) {
    const Staging staging(work_, {kind, pictures}, problem_.elements);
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
  return {name, staging.run(plan, problem_.data), staging.bytes() + plan.workspace_bytes,
          is_last_resort(plan.algorithm, work_)};
}

/// A 1x1 window that skips nothing is a matrix product. In strict fp32, cuDNN's first choices for
/// it ask for a workspace the size of the input and the output, and cuBLAS needs no such thing.
std::vector<Method> Candidates::on_cublas() {
  const ConvolutionData& data = problem_.data;
  const Precision precision = problem_.elements.precision;
  const ProductSpace space = problem_.product_space.within(limit_);
  const MatrixProduct product{.batch = {Shape{}, {}},
                              .rows = work_.batch * work_.y.output * work_.x.output,
                              .columns = work_.group_outputs,
                              .depth = work_.group_inputs,
                              .a = {work_.group_inputs, 1},
                              .b = {1, work_.group_inputs}};
  std::vector<Method> methods;
  if (device_ != nullptr && is_fusable(work_.activation)) {
    unless_refused(trouble_, [&] {
      const Enqueue fused =
          multiply_fused(*device_, precision, product, data, is_relu(work_.activation), space);
      methods.push_back({"cublas.fused", fused, space.workspace_bytes});
    });
  }
  const Enqueue bare = multiply(precision, product, data.input, data.filter, data.output, space);
  methods.push_back({"cublas",
                     in_sequence({bare, convolution_tail(problem_.elements, work_, data)}),
                     space.workspace_bytes});
  return methods;
}

}  // namespace infer::cuda
