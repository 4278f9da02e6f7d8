#include "infer/session.h"

#include <algorithm>

#include "engine/session/batch.h"

namespace infer {
namespace {

void check_kept_apart(std::span<const TensorType> outputs, int64_t batch) {
  const auto leads_with_batch = [&](const TensorType& output) {
    return !output.shape.empty() && output.shape[0] == batch;
  };
  if (batch > 1 && !std::ranges::all_of(outputs, leads_with_batch)) {
    fail(ErrorCode::unsupported_model, "an output does not grow with the batch");
  }
}

/// A copy of one item's share of an output.
Tensor share_of(const Tensor& output, int64_t place, int64_t batch) {
  Shape shape = output.shape();
  if (batch > 1) shape[0] = 1;
  Tensor share(output.type(), shape);
  const std::size_t size = share.bytes().size();
  std::ranges::copy(output.bytes().subspan(place * size, size), share.mutable_bytes().begin());
  return share;
}

}  // namespace

class Session::State : public Runner {
 public:
  using Runner::Runner;

  Batch batch{*this, check_kept_apart};
};

Session::Session(const Model& model)
    : state_(guarded([&] { return std::make_unique<State>(Engine::of(model)); })) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(std::span<const Tensor> inputs) {
  return guarded([&] { return state_->run(inputs); });
}

void Session::run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  guarded([&] { state_->run(inputs, outputs); });
}

std::vector<std::vector<Tensor>> Session::run_batch(std::span<const Tensor> items) {
  return guarded([&] {
    for (const Tensor& item : items) {
      if (item.shape().empty() || item.shape()[0] != 1 || type_of(item) != type_of(items[0])) {
        fail(ErrorCode::bad_input, "the items must be alike, and each a batch of one, not {}",
             type_of(item).text());
      }
    }
    Batch& batch = state_->batch;
    std::vector<std::vector<Tensor>> results;
    while (!items.empty()) {
      const int64_t count = batch.make_room(std::ssize(items), type_of(items[0]));
      for (int64_t i = 0; i < count; ++i) std::ranges::copy(items[i].bytes(), batch.place(i));
      const std::span<const Tensor> outputs = batch.run(count);
      for (int64_t i = 0; i < count; ++i) {
        std::vector<Tensor>& shares = results.emplace_back();
        for (const Tensor& output : outputs) shares.push_back(share_of(output, i, batch.size()));
      }
      items = items.subspan(count);
    }
    return results;
  });
}

Placement Session::placement() const { return state_->placement(); }

Plan Session::profile(std::span<const Tensor> inputs) {
  return guarded([&] {
    Plan plan;
    state_->run(inputs, &plan);
    return plan;
  });
}

}  // namespace infer
