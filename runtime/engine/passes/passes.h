// The graph passes. Each keeps the graph sorted, pruned and numerically equivalent.
#pragma once

#include <span>

#include "engine/graph/graph.h"
#include "engine/ops/work.h"

namespace infer {

/// What a back end can do in one step, and so what the passes may fuse for it.
struct Fusions {
  /// Whether `work` can end in `activation`.
  bool (*activation)(const Work& work, const Activation& activation);
  /// Whether `work`, a convolution or a pool, can read and write channels of a wider tensor.
  bool (*channel_slices)(const Work& work);
  /// Whether the back end takes quantised operands in layers with integer weights, pools and
  /// copies.
  bool integers = false;
};

/// The rewrites that need no shapes. They run once, at load, and are the only ones that compute
/// new weights, so every plan shares the result.
void simplify(Graph& graph);

/// Gives every value its type for these input types, as far as those decide it: see stages.h. Nodes
/// that cannot run get a refusal.
void bind_inputs(Graph& graph, std::span<const TensorType> inputs);

/// The rewrites for one plan, on a graph whose inputs are bound.
void optimize(Graph& graph, const Fusions& fusions);

/// Replaces each Identity by its input.
void remove_identities(Graph& graph);

/// Types every node that can be bound, and evaluates those whose inputs are constant. A node whose
/// shape depends on the data stays without types, and so does all that follows it.
void fold_nodes(Graph& graph);

/// Writes out a Loop that has few iterations, all known. Returns whether there was one.
bool unroll_loops(Graph& graph);

/// Does both, until no such Loop is left.
void fold_constants(Graph& graph);

/// Puts each operator that moves or compares quantised levels between a DequantizeLinear and a
/// QuantizeLinear, so that it takes floats like any other.
void dequantize_byte_operators(Graph& graph);

/// Turns per-channel quantisation of a convolution's input into per-tensor quantisation. The
/// channels' scales go into a Mul on either side, or into the weights of a depthwise reader.
void merge_channel_scales(Graph& graph);

/// Folds batch norms, and each Mul or Add with a per-channel constant, into the weights and bias of
/// the convolution or matrix product before them.
void fold_batch_norm(Graph& graph);

/// Gives each ConvTranspose with constant weights the filter of an equivalent Conv. The node itself
/// is replaced later, once there are shapes to check and to crop by.
void add_phase_filters(Graph& graph);

/// Turns each Einsum that only transposes or multiplies matrices into Transpose and MatMul nodes.
void expand_einsums(Graph& graph);

/// Turns each ConvTranspose that has such a filter into a Conv, an interleaving and a crop.
void expand_transposed_convolutions(Graph& graph);

/// In a graph with quantised activations, marks the weights of layers so that constant folding
/// keeps them as int8 with scales. Weights with zero points still become floats, unless the graph
/// is dynamically quantised.
void keep_integer_weights(Graph& graph);

/// Turns all integer weights into floats.
void dequantize_weights(Graph& graph);

/// Turns a layer's integer weights into floats if its input is not quantised, or if no integer
/// kernel can run the layer.
void dequantize_unusable_weights(Graph& graph);

/// Replaces each QuantizeLinear and DequantizeLinear pair by one FakeQuantize: a "rounding".
void recognise_roundings(Graph& graph);

/// Drops the roundings that change nothing, and moves the rest to where they can be fused.
void settle_roundings(Graph& graph);

/// Stores rounded values as bytes between the nodes that can take bytes. A chain of element-wise
/// nodes from bytes to bytes becomes one lookup table.
void use_integers(Graph& graph);

/// Replaces Neg, Abs, Reciprocal, a Pow by an integer and a Gather that moves nothing with
/// operators that have kernels, or need none.
void substitute_operators(Graph& graph);

/// Turns PyTorch's Reshape, InstanceNormalization and Reshape into one GroupNormalization.
void recognise_group_norm(Graph& graph);

/// Turns the batch norms that remain into a Mul and an Add.
void expand_batch_norm(Graph& graph);

/// Makes convolutions, pools and normalisations channels-last. Transposes sink through the graph,
/// and through reshapes too, until they cancel.
void use_channels_last(Graph& graph);

/// Replaces each swish, hard swish, GELU and Mish that is spelled out in arithmetic by one node.
void recognise_activations(Graph& graph);

/// Replaces each layer norm over the last axis that is spelled out in arithmetic by one node.
void recognise_layer_norm(Graph& graph);

/// Folds each Mul or Add with a per-channel constant into the normalisation before it. Any other
/// such Mul followed by an Add, as from a batch norm, becomes one depthwise convolution.
void fuse_scales(Graph& graph);

/// Where only a slice of a value is read, computes only that slice, and does the same for earlier
/// nodes that work row by row. A ViT classifier, for example, reads one token of its last block.
void hoist_slices(Graph& graph);

/// Folds a Pad with zeros into the channels-last convolution or pool that reads it.
void fold_padding(Graph& graph);

/// Turns each pool in three dimensions that no kernel takes into two pools that kernels do take.
void split_volume_pools(Graph& graph);

/// Lets each pointwise layer with integer weights do the RoundEachPicture before it, so that the
/// layer can multiply bytes.
void fuse_dynamic_rounding(Graph& graph);

/// Fuses residuals, activations and the batch norms of quantised layers into their producers.
void fuse_epilogues(Graph& graph, const Fusions& fusions);

/// Moves an attention's first MatMul and its softmax to just before its second MatMul, so that a
/// back end finds them as consecutive tasks.
void gather_attention(Graph& graph);

/// Rewrites Concat(a, b, c) as Concat(ab, c) if ab = Concat(a, b) exists, as in DenseNet. Each part
/// then belongs to one concatenation, and can be stored inside it.
void nest_concatenations(Graph& graph);

/// Lets the producers of a concatenation of channels write straight into it. Runs last, since no
/// other pass knows about Value::home.
void concatenate_in_place(Graph& graph, const Fusions& fusions);

}  // namespace infer
