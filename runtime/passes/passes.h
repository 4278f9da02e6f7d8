// The rewrites, a file each. Every one keeps the graph sorted, pruned and numerically equivalent.
#pragma once

#include <span>

#include "graph/graph.h"
#include "ops/work.h"

namespace infer {

/// What a back end can do in one step, and so what the passes may fuse for it.
struct Fusions {
  /// Whether `work` can end in `activation`.
  bool (*activation)(const Work& work, const Activation& activation);
  /// Whether `work`, a Convolution or Pooling, can read and write channels of a wider tensor.
  bool (*channel_slices)(const Work& work);
};

/// The rewrites that need no shapes. They run once, at load, and are the only ones that compute
/// new weights, so every plan shares the result.
void simplify(Graph& graph);

/// Gives every value its type for these input types. Nodes that cannot run get a refusal.
void bind_inputs(Graph& graph, std::span<const TensorType> inputs);

/// The rewrites for one plan, on a graph whose inputs are bound.
void optimize(Graph& graph, const Fusions& fusions);

/// Replaces each Identity by its input.
void remove_identities(Graph& graph);

/// Types every node whose inputs have types, and evaluates those whose inputs are constant.
void fold_constants(Graph& graph);

/// Folds batch norms, and products and sums with one constant a channel, into the weights and bias
/// of the convolution or matrix product before them.
void fold_batch_norm(Graph& graph);

/// Turns the batch norms that remain into a Mul and an Add.
void expand_batch_norm(Graph& graph);

/// Makes convolutions and pools channels-last. Transposes sink through the graph until they cancel.
void use_channels_last(Graph& graph);

/// Folds a Pad with zeros into the channels-last window that reads it.
void fold_padding(Graph& graph);

/// Recognises swish and hard swish, then fuses residuals and activations into their producers.
void fuse_epilogues(Graph& graph, const Fusions& fusions);

/// Lets the producers of a concatenation of channels write straight into it. Runs last, since no
/// other pass knows about Value::home.
void concatenate_in_place(Graph& graph, const Fusions& fusions);

}  // namespace infer
