// The operators, by the file that defines them. registry.cpp gives them their ONNX names.
#pragma once

#include "engine/ops/window.h"

namespace infer::ops {

// convolution.cpp
Binding conv(const Call& call);
Binding conv_transpose(const Call& call);
Binding deform_conv(const Call& call);
/// The window that slides over a ConvTranspose's output to give its input.
Window conv_transpose_window(const Call& call);

// pooling.cpp
Binding max_pool(const Call& call);
Binding average_pool(const Call& call);
Binding lp_pool(const Call& call);

// matrix.cpp
Binding gemm(const Call& call);
Binding mat_mul(const Call& call);

// einsum.cpp
Binding einsum(const Call& call);

// grid_sample.cpp
Binding grid_sample(const Call& call);

// roi_align.cpp
Binding roi_align(const Call& call);

// quantized.cpp
/// Binds a DequantizeLinear that keep_integer_weights() has marked, so that its output is int8 with
/// scales. Empty if the weights cannot take that form.
std::optional<Binding> integer_weights(const Call& call);
Binding convert_reals(const Call& call);
Binding look_up(const Call& call);

// activation.cpp
Binding relu(const Call& call);
Binding clip(const Call& call);
Binding leaky_relu(const Call& call);
Binding hard_sigmoid(const Call& call);
Binding hard_swish(const Call& call);
Binding sigmoid(const Call& call);
Binding swish(const Call& call);
Binding tanh(const Call& call);
Binding gelu(const Call& call);
Binding elu(const Call& call);
Binding selu(const Call& call);
Binding softplus(const Call& call);
Binding mish(const Call& call);
Binding erf(const Call& call);
Binding exp(const Call& call);
Binding sqrt(const Call& call);
Binding fake_quantize(const Call& call);
/// The plain evaluation of an activation, for the operators that can have one fused.
float activate(const Activation& activation, float x);

// functions.cpp
Binding abs(const Call& call);
Binding neg(const Call& call);
Binding sign(const Call& call);
Binding ceil(const Call& call);
Binding floor(const Call& call);
Binding round(const Call& call);
Binding log(const Call& call);
Binding sin(const Call& call);
Binding cos(const Call& call);
Binding atan(const Call& call);
Binding reciprocal(const Call& call);
Binding softsign(const Call& call);
Binding celu(const Call& call);
Binding thresholded_relu(const Call& call);
Binding is_nan(const Call& call);
Binding is_inf(const Call& call);
Binding logical_not(const Call& call);

// arithmetic.cpp
Binding add(const Call& call);
Binding sub(const Call& call);
Binding mul(const Call& call);
Binding div(const Call& call);
Binding max(const Call& call);
Binding min(const Call& call);
Binding pow(const Call& call);
Binding prelu(const Call& call);
Binding mod(const Call& call);
Binding equal(const Call& call);
Binding not_equal(const Call& call);
Binding less(const Call& call);
Binding less_or_equal(const Call& call);
Binding greater(const Call& call);
Binding greater_or_equal(const Call& call);
Binding logical_and(const Call& call);
Binding logical_or(const Call& call);
Binding where(const Call& call);

// normalization.cpp
Binding batch_normalization(const Call& call);
Binding instance_normalization(const Call& call);
Binding group_normalization(const Call& call);
Binding layer_normalization(const Call& call);
Binding rms_normalization(const Call& call);
Binding lp_normalization(const Call& call);
Binding lrn(const Call& call);
void check_batch_normalization(const Graph& graph, const Node& node);

// softmax.cpp
Binding softmax(const Call& call);
Binding log_softmax(const Call& call);

// reduction.cpp
Binding reduce_sum(const Call& call);
Binding reduce_mean(const Call& call);
Binding reduce_max(const Call& call);
Binding reduce_min(const Call& call);
Binding reduce_l1(const Call& call);
Binding reduce_l2(const Call& call);
Binding reduce_sum_square(const Call& call);
Binding reduce_prod(const Call& call);
Binding reduce_log_sum(const Call& call);
Binding reduce_log_sum_exp(const Call& call);
/// One flag for each axis of the input, set for those that the node reduces.
std::vector<bool> reduced_axes(const Call& call);

// lines.cpp
Binding arg_max(const Call& call);
Binding arg_min(const Call& call);
Binding top_k(const Call& call);
Binding cum_sum(const Call& call);

// movement.cpp
Binding transpose(const Call& call);
Binding concat(const Call& call);
Binding split(const Call& call);
Binding slice(const Call& call);
Binding expand(const Call& call);
Binding tile(const Call& call);
/// Transposes each of a batch of matrices, and leaves a vector as it is.
Binding swap_last_axes(const Call& call);
/// Binds work whose outputs have these shapes and the element type of the first input.
Binding rearrange(const Call& call, const std::vector<Shape>& shapes, const Rearrangement& work);
/// A Transpose's permutation, checked.
Shape transpose_order(const Call& call);

// blocks.cpp
Binding depth_to_space(const Call& call);
Binding space_to_depth(const Call& call);

// indexing.cpp
Binding gather(const Call& call);
Binding gather_elements(const Call& call);
Binding gather_nd(const Call& call);
Binding scatter_elements(const Call& call);
Binding scatter_nd(const Call& call);

// selection.cpp
Binding compress(const Call& call);
Binding non_max_suppression(const Call& call);
Binding non_zero(const Call& call);

// recurrence.cpp
Binding recurrence(const Call& call);

// padding.cpp
Binding pad(const Call& call);
/// A Pad's amounts for every axis: all those before, then all those after.
Shape pad_amounts(const Call& call);

// pictures.cpp
/// Outputs two integers: the number of pictures in the input, and the run length, which is how many
/// consecutive elements belong to one picture.
Binding picture_runs(const Call& call);
/// DynamicQuantizeLinear followed by dequantisation, with a separate range for each picture. Input
/// 1 is the output of a PictureRuns.
Binding round_each_picture(const Call& call);
/// The number of elements in each picture of a RoundEachPicture, if pictures are contiguous.
std::optional<int64_t> contiguous_picture(const Call& call);
/// Makes a layer's plain evaluation round its input first, as `Node::dynamic_run` describes.
void round_input_first(const Call& call, Binding& layer);
/// An identity that refuses a batch of more than one picture.
Binding single_picture(const Call& call);

// resize.cpp
Binding resize(const Call& call);

// shapes.cpp
Binding identity(const Call& call);
Binding reshape(const Call& call);
Binding flatten(const Call& call);
Binding squeeze(const Call& call);
Binding unsqueeze(const Call& call);
Binding shape(const Call& call);
Binding size(const Call& call);
Binding constant_of_shape(const Call& call);
Binding range(const Call& call);
/// Appends axes of length 1 to input 0, so that it broadcasts against input 1 from "axis" on.
Binding align(const Call& call);

// conversion.cpp
Binding cast(const Call& call);
Binding cast_like(const Call& call);
Binding quantize_linear(const Call& call);
Binding dequantize_linear(const Call& call);
/// QuantizeLinear and DequantizeLinear for float8 values, which float32 tensors hold. The attribute
/// "format" is ONNX's number for the type.
Binding quantize_to_float8(const Call& call);
Binding dequantize_float8(const Call& call);
/// The nearest number that a float16, or else a bfloat16, can hold.
Binding round_to_half(const Call& call);

// branches.cpp
/// The input that an If or a Gate passes on, or no_value while there is none. Empty for other
/// nodes.
std::optional<ValueId> chosen_input(const Call& call);

}  // namespace infer::ops
