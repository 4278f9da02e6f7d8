#include "engine/cuda/convolution.h"

#include <algorithm>

#include "base/shape.h"

namespace infer::cuda {
namespace {

enum Uid : int64_t { input_uid = 1, filter_uid, bias_uid, residual_uid, output_uid, virtual_uids };

// Device profiles, by number: the headers of cuDNN 9.3, which JetPack 6 has, lack the names.
constexpr auto profile_descriptor = static_cast<cudnnBackendDescriptorType_t>(38);
constexpr auto profile_json_attribute = static_cast<Descriptor::Name>(2702);
constexpr auto profile_of_heuristic = static_cast<Descriptor::Name>(204);
constexpr auto profile_of_engine = static_cast<Descriptor::Name>(1307);
constexpr auto profile_of_plan = static_cast<Descriptor::Name>(407);

/// cuDNN lists dimensions as N, C, H, W whatever their order in memory. A `pitch` of 0 is dense.
Descriptor tensor(int64_t uid, cudnnDataType_t type, const Shape& dims, Storage storage,
                  int64_t pitch = 0) {
  if (pitch == 0 || storage.planar) pitch = dims[1];
  const bool may_be_slice = uid == input_uid || uid == residual_uid || uid == output_uid;
  const int64_t image = pitch * dims[2] * dims[3];
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, uid)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, dims)
      .set(CUDNN_ATTR_TENSOR_STRIDES, storage.planar ? Shape{image, dims[2] * dims[3], dims[3], 1}
                                                     : Shape{image, 1, pitch * dims[3], pitch})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, may_be_slice ? storage.alignment : alignment)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, uid >= virtual_uids)
      .finalize();
}

Descriptor convolve(const Convolution& work, cudnnDataType_t type, Storage storage,
                    const Descriptor& output) {
  const Axis& y = work.y;
  const Axis& x = work.x;
  const Shape input{work.batch, work.groups * work.group_inputs, y.input, x.input};
  const Shape filter{work.groups * work.group_outputs, work.group_inputs, y.kernel, x.kernel};
  const Descriptor window =
      Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
          .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
          .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{2})
          .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, Shape{y.pad_before, x.pad_before})
          .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, Shape{y.pad_after, x.pad_after})
          .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, Shape{y.dilation, x.dilation})
          .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, Shape{y.stride, x.stride})
          .finalize();
  return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
           tensor(input_uid, type, input, storage, work.input_pitch))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, tensor(filter_uid, type, filter, storage))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, output)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1.0F)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0.0F)
      .finalize();
}

/// Adds `addend` or, without one, applies ReLU.
Descriptor pointwise(const Descriptor& input, const std::optional<Descriptor>& addend,
                     const Descriptor& output) {
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  // No fast engine promises to honour this, so nothing relies on it: see overflow.h.
  if (!addend) function.set(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION, CUDNN_PROPAGATE_NAN);
  function.set(CUDNN_ATTR_POINTWISE_MODE, addend ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT)
      .finalize();
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  if (addend) operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *addend);
  return operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, input)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output)
      .finalize();
}

/// Precompiled engines match only if the residual comes before the bias, the bias has the type of
/// the input, and the tensors between the operations are floats.
std::vector<Descriptor> operations(const Convolution& work, Storage storage, Tail tail,
                                   cudnnDataType_t type) {
  const Shape dims{work.batch, work.groups * work.group_outputs, work.y.output, work.x.output};
  std::vector<std::optional<Descriptor>> addends;
  if (tail.residual)
    addends.emplace_back(tensor(residual_uid, type, dims, storage, work.residual_pitch));
  if (tail.bias) addends.emplace_back(tensor(bias_uid, type, {1, dims[1], 1, 1}, storage));
  if (tail.relu) addends.emplace_back();

  std::vector<Descriptor> results;
  results.reserve(addends.size() + 1);
  for (int64_t i = 0; i < std::ssize(addends); ++i) {
    results.push_back(tensor(virtual_uids + i, CUDNN_DATA_FLOAT, dims, storage));
  }
  results.push_back(tensor(output_uid, type, dims, storage, work.output_pitch));

  std::vector<Descriptor> sequence{convolve(work, type, storage, results[0])};
  for (std::size_t i = 0; i < addends.size(); ++i) {
    sequence.push_back(pointwise(results[i], addends[i], results[i + 1]));
  }
  return sequence;
}

Algorithm algorithm_of(const Descriptor& configuration) {
  const auto engines =
      configuration.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  Algorithm algorithm{engines.at(0).get<int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX)};
  for (const Descriptor& knob : configuration.parts(
           CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, most_knobs)) {
    algorithm.knobs[knob.get<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE)] =
        knob.get<int64_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE);
  }
  return algorithm;
}

Descriptor configure(const Descriptor& engine, const Algorithm& algorithm) {
  std::vector<Descriptor> knobs;
  knobs.reserve(algorithm.knobs.size());
  for (const auto& [type, value] : algorithm.knobs) {
    knobs.push_back(
        Descriptor(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)
            .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, static_cast<cudnnBackendKnobType_t>(type))
            .set(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, value)
            .finalize());
  }
  Descriptor configuration(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  configuration.set(CUDNN_ATTR_ENGINECFG_ENGINE, engine);
  if (!knobs.empty()) configuration.set(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, knobs);
  return configuration.finalize();
}

}  // namespace

// For groups of a few channels, cuDNN itself ranks the general engine first.
bool is_last_resort(const Algorithm& algorithm, const Convolution& work) {
  return algorithm.engine == 0 && (work.groups == 1 || work.group_inputs > 4);
}

Descriptor describe_device(std::string_view profile_json) {
  return Descriptor(profile_descriptor)
      .set(profile_json_attribute, std::vector(profile_json.begin(), profile_json.end()))
      .finalize();
}

void ConvolutionPlan::enqueue(cudnnHandle_t handle, const ConvolutionData& data,
                              void* workspace) const {
  Shape uids{input_uid, filter_uid, output_uid};
  std::vector<void*> addresses{data.input, data.filter, data.output};
  const auto add = [&](Uid uid, void* address) {
    uids.push_back(uid);
    addresses.push_back(address);
  };
  if (tail.bias) add(bias_uid, data.bias);
  if (tail.residual) add(residual_uid, data.residual);
  const Descriptor pack = Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                              .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, uids)
                              .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, addresses)
                              .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace)
                              .finalize();
  check(cudnnBackendExecute(handle, descriptor.raw(), pack.raw()), "run a convolution");
}

ConvolutionGraph::ConvolutionGraph(Target target, const Convolution& work, Storage storage,
                                   Tail tail, Precision precision, std::optional<Fault>& trouble)
    : target_(std::move(target)),
      work_(work),
      tail_(tail),
      precision_(precision),
      trouble_(trouble),
      graph_(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
  if (const auto* handle = std::get_if<cudnnHandle_t>(&target_)) {
    graph_.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, *handle);
  }
  const auto type = precision == Precision::fp16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
  graph_.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations(work, storage, tail, type)).finalize();
}

Offer ConvolutionGraph::offer(std::size_t workspace_limit, std::size_t count) const {
  Offer offer;
  std::size_t good = 0;
  // The fallback list holds the general engines, which are slow but need no workspace.
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (const Descriptor& configuration : unless_refused(trouble_, [&] { return ranked(mode); })) {
      const Algorithm algorithm = algorithm_of(configuration);
      const auto is_known = [&](const ConvolutionPlan& plan) {
        return good < count ? plan.algorithm == algorithm
                            : plan.algorithm.engine == algorithm.engine;
      };
      if (std::ranges::any_of(offer.plans, is_known)) continue;
      std::optional<ConvolutionPlan> plan = build(algorithm, SIZE_MAX);
      if (!plan) continue;
      if (plan->workspace_bytes <= workspace_limit) {
        offer.plans.push_back(std::move(*plan));
        good += is_last_resort(algorithm, work_) ? 0 : 1;
        if (good > 0 && count == 0) return offer;
      } else if (good == 0 &&
                 (offer.wanted_bytes == 0 || plan->workspace_bytes < offer.wanted_bytes)) {
        offer.wanted_bytes = plan->workspace_bytes;
      }
    }
    if (good > 0) break;
  }
  return offer;
}

std::optional<ConvolutionPlan> ConvolutionGraph::build(const Algorithm& algorithm,
                                                       std::size_t workspace_limit) const {
  return unless_refused(trouble_, [&]() -> std::optional<ConvolutionPlan> {
    const Descriptor engine = for_target(CUDNN_BACKEND_ENGINE_DESCRIPTOR, profile_of_engine)
                                  .set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph_)
                                  .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, algorithm.engine)
                                  .finalize();
    if (!allows(engine)) return std::nullopt;
    Descriptor plan = for_target(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, profile_of_plan);
    if (const auto* handle = std::get_if<cudnnHandle_t>(&target_)) {
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, *handle);
    }
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configure(engine, algorithm)).finalize();
    const std::size_t workspace = plan.get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
    if (workspace > workspace_limit) return std::nullopt;
    return ConvolutionPlan{algorithm, tail_, plan, workspace};
  });
}

std::vector<Descriptor> ConvolutionGraph::ranked(cudnnBackendHeurMode_t mode) const {
  constexpr int64_t most = 256;
  return for_target(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, profile_of_heuristic)
      .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph_)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode)
      .finalize()
      .parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, most);
}

bool ConvolutionGraph::allows(const Descriptor& engine) const {
  const auto behaviour =
      engine.get<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, most_knobs);
  const auto numerics =
      engine.get<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, most_knobs);
  // On floats, tensor cores mean TF32, and the TENSOR_CORE note is the only sign of that.
  const auto is_barred = [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && precision_ == Precision::fp32);
  };
  return std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0 &&
         std::ranges::none_of(numerics, is_barred);
}

Descriptor ConvolutionGraph::for_target(cudnnBackendDescriptorType_t type,
                                        Descriptor::Name name) const {
  Descriptor descriptor(type);
  if (const auto* profile = std::get_if<Descriptor>(&target_)) descriptor.set(name, *profile);
  return descriptor;
}

}  // namespace infer::cuda
