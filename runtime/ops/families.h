// The operators, by the file that defines them. registry.cpp gives them their ONNX names.
#pragma once

#include "ops/operator.h"

namespace infer::ops {

// convolution.cpp
Binding conv(const Call& call);

// pooling.cpp
Binding max_pool(const Call& call);
Binding average_pool(const Call& call);
Binding global_max_pool(const Call& call);
Binding global_average_pool(const Call& call);

// matrix.cpp
Binding gemm(const Call& call);
Binding mat_mul(const Call& call);

// activation.cpp
Binding relu(const Call& call);
Binding clip(const Call& call);
Binding leaky_relu(const Call& call);
Binding hard_sigmoid(const Call& call);
Binding hard_swish(const Call& call);
Binding sigmoid(const Call& call);
Binding swish(const Call& call);
Binding tanh(const Call& call);
/// The plain evaluation of an activation, for the operators that can have one fused.
float activate(const Activation& activation, float x);

// arithmetic.cpp
Binding add(const Call& call);
Binding sub(const Call& call);
Binding mul(const Call& call);
Binding div(const Call& call);

// normalization.cpp
Binding batch_normalization(const Call& call);
void check_batch_normalization(const Graph& graph, const Node& node);
Binding softmax(const Call& call);
Binding log_softmax(const Call& call);

// reduction.cpp
Binding reduce_mean(const Call& call);
/// One flag for each axis of the input, set for those that the node reduces.
std::vector<bool> reduced_axes(const Call& call);

// movement.cpp
Binding transpose(const Call& call);
Binding concat(const Call& call);
Binding split(const Call& call);
Binding slice(const Call& call);
Binding expand(const Call& call);
Binding gather(const Call& call);
/// Binds work whose outputs have these shapes and the element type of the first input.
Binding rearrange(const Call& call, const std::vector<Shape>& shapes, const Rearrangement& work);
/// A Transpose's permutation, checked.
Shape transpose_order(const Call& call);

// padding.cpp
Binding pad(const Call& call);
/// A Pad's amounts for every axis: all those before, then all those after.
Shape pad_amounts(const Call& call);

// shapes.cpp
Binding identity(const Call& call);
Binding reshape(const Call& call);
Binding flatten(const Call& call);
Binding squeeze(const Call& call);
Binding unsqueeze(const Call& call);
Binding shape(const Call& call);
Binding constant_of_shape(const Call& call);

// conversion.cpp
Binding cast(const Call& call);
Binding dequantize_linear(const Call& call);

}  // namespace infer::ops
