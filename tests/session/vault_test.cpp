// Freeing weights once they are packed.
#include "engine/backend/vault.h"

#include <thread>

#include "engine/cpu/instruction_sets.h"
#include "engine/cpu/packing.h"
#include "engine/session/fixed_layers.h"
#include "engine/session/recent.h"
#include "infer/infer.h"
#include "support/errors.h"
#include "support/harness.h"

namespace infer::test {
namespace {

constexpr int64_t channels = 128;  // Weights of 128 x 128 are just large enough to be freed.

std::string weights(ModelBuilder& model, const Shape& shape) {
  return model.weights(shape, -0.05F, 0.05F);
}

std::string conv(ModelBuilder& model, const std::string& x) {
  return model.node("Conv",
                    {x, weights(model, {channels, channels, 3, 3}), weights(model, {channels})},
                    {{"auto_pad", "SAME_UPPER"}});
}

std::string dense(ModelBuilder& model, const std::string& x, const std::string& matrix,
                  float alpha = 1) {
  return model.node("Gemm", {x, matrix, weights(model, {channels})}, {{"alpha", alpha}});
}

ModelBuilder two_layers(const Shape& input) {
  ModelBuilder model;
  const std::string means = model.node("GlobalAveragePool", {conv(model, model.input(input))});
  model.output(dense(model, model.node("Flatten", {means}), weights(model, {channels, channels})));
  return model;
}

std::size_t freed_weights(const ModelBuilder& model) {
  return weights_of_fixed_layers(import_model(model)).size();
}

Model load_on_cpu(const ModelBuilder& model, Kernels kernels = Kernels::automatic) {
  return Model::from_bytes(model.bytes(), {.device = "cpu", .threads = 2, .kernels = kernels});
}

void expect_right(const ModelBuilder& builder, const Model& model, const Shape& shape) {
  std::mt19937 random;
  const std::vector inputs{random_tensor(shape, random)};
  EXPECT_TRUE(are_close(Session(model).run(inputs),
                        reference_outputs(import_model(builder), inputs),
                        tolerance_for(9 * channels)))
      << shape_text(shape);
}

TEST(FilterCache, PacksAFilterOnceForAsLongAsAPlanHoldsIt) {
  cpu::FilterCache cache;
  const Tensor weights = make_vector<float>({1, 2});
  const cpu::Method method{
      {.outputs = 2}, cpu::supported_kernel_sets()[0].products_for(cpu::Element::float32), 4};
  auto first = cache.pack(weights, nullptr, method);
  EXPECT_EQ(cache.pack(weights, nullptr, method), first);
  EXPECT_NE(cache.pack(weights, &weights, method), first);
  EXPECT_EQ(first.use_count(), 1);
}

TEST(Vault, FreesWeightsForTheirFilterAndRefusesAnotherForm) {
  auto elements = std::make_shared<std::vector<float>>(2, 5.0F);
  const std::weak_ptr watched = elements;
  Vault vault;
  const Tensor stand_in =
      vault.deposit({DataType::float32, {2}, std::as_bytes(std::span(*elements)), elements});
  elements.reset();
  cpu::FilterCache cache(&vault);
  const cpu::ProductKernels* floats =
      cpu::supported_kernel_sets()[0].products_for(cpu::Element::float32);
  const cpu::Method format{{.outputs = 2}, floats, 4};
  cache.pack(stand_in, nullptr, format);  // A plan that fails before it is filled costs nothing.
  const ThreadPool pool(2);
  const auto fill = [&] { cache.fill(cpu::supported_kernel_sets().front(), WorkerPool::of(pool)); };
  fill();
  EXPECT_FALSE(watched.expired());

  auto filter = cache.pack(stand_in, nullptr, format);
  fill();
  EXPECT_TRUE(watched.expired());
  const cpu::PackedFilter* address = filter.get();
  filter.reset();
  cache.sweep();
  EXPECT_EQ(cache.pack(stand_in, nullptr, format).get(), address);
  EXPECT_THAT(
      [&] {
        cache.pack(stand_in, nullptr, {{.outputs = 2}, floats, 8});
      },
      fails_with(ErrorCode::bad_input, "in another form"));
}

TEST(Vault, ServesEveryBatchFromManyThreadsWhilePlansAreForgotten) {
  const ModelBuilder builder = two_layers({-1, channels, 4, 4});
  ASSERT_EQ(freed_weights(builder), 2U);
  for (const Kernels kernels : {Kernels::automatic, Kernels::eigen}) {
    const Model model = load_on_cpu(builder, kernels);
    std::vector<std::jthread> threads(3);
    for (int64_t first = 0; first < 3; ++first) {
      threads[first] = std::jthread([&, first] {
        for (int64_t batch = first; batch < 11; batch += 3) {
          expect_right(builder, model, {batch, channels, 4, 4});
        }
        expect_right(builder, model, {first, channels, 4, 4});
      });
    }
  }
}

TEST(Vault, OutlastsAPlanThatIsPastTheLimits) {
  const ModelBuilder builder = two_layers({-1, channels, 4, 4});
  const Model model = Model::from_bytes(
      builder.bytes(), {.device = "cpu", .threads = 1, .limits = {.arena_bytes = 1 << 20}});
  EXPECT_THAT(
      [&] {
        plan(model, {{Shape{5003, channels, 4, 4}}});
      },
      fails_with(ErrorCode::limit_exceeded, "arena"));
  expect_right(builder, model, {1, channels, 4, 4});
}

TEST(Vault, LeavesWeightsThatOnlySomeBatchesPack) {
  ModelBuilder builder;  // Attention over a learnt memory.
  const std::string scores = builder.node(
      "MatMul", {builder.input({-1, channels}), weights(builder, {channels, channels})});
  builder.output(builder.node(
      "MatMul", {builder.node("Softmax", {scores}), weights(builder, {channels, channels})}));
  const Model model = load_on_cpu(builder);
  for (const int64_t batch : {1, 9, 1}) expect_right(builder, model, {batch, channels});
}

TEST(Vault, LeavesTheWeightsOfMapsThatCanChangeInSize) {
  EXPECT_EQ(freed_weights(two_layers({1, channels, -1, -1})), 0U);

  ModelBuilder frames;
  const std::string x = frames.input({-1, channels, 1, 8});
  frames.output(conv(frames, frames.node("Transpose", {x}, {{"perm", Shape{2, 1, 0, 3}}})));
  EXPECT_EQ(freed_weights(frames), 0U);
  const Model model = load_on_cpu(frames);
  for (const int64_t batch : {1, 12}) expect_right(frames, model, {batch, channels, 1, 8});
}

TEST(Vault, LeavesWeightsThatMoreThanAPackedLayerReads) {
  ModelBuilder builder;
  const std::string x = builder.input({-1, channels});
  const std::string shared = weights(builder, {channels, channels});
  builder.output(dense(builder, dense(builder, x, shared), shared));
  builder.output(dense(builder, x, weights(builder, {channels, channels}), 2));
  const std::string ones = builder.node("Expand", {builder.scalar(1), builder.node("Shape", {x})});
  builder.output(dense(builder, ones, weights(builder, {channels, channels})));
  EXPECT_EQ(freed_weights(builder), 0U);
  const Model model = load_on_cpu(builder);
  for (const int64_t batch : {1, 2}) expect_right(builder, model, {batch, channels});
}

}  // namespace
}  // namespace infer::test
