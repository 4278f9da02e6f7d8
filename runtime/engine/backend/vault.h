#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>

#include "infer/tensor.h"

namespace infer {

/// Holds weights in a graph's place, so that a back end can free them once it has its own form of
/// them. Graphs and schedules carry a stand-in, which has the weights' type and an address of its
/// own, and whose elements cannot be read. Calls must not overlap.
class Vault {
 public:
  /// Returns the stand-in. The weights are not empty.
  [[nodiscard]] Tensor deposit(Tensor weights);

  /// The weights that `tensor` stands in for, or `tensor` itself if it is no stand-in. Throws if
  /// it has let go of them.
  [[nodiscard]] Tensor original(const Tensor& tensor) const;

  /// As original(), but weights that are gone read as ones. That is enough to plan with.
  [[nodiscard]] Tensor readable(const Tensor& tensor) const;

  /// If `tensor` is a stand-in, keeps `form` alive. With `is_last`, it lets go of the weights.
  void add_form(const Tensor& tensor, std::shared_ptr<const void> form, bool is_last) noexcept;

  /// Whether it has let go of any weights.
  [[nodiscard]] bool has_gaps() const;

  /// Gives back the weights for a stand-in, until the next drop_borrowed().
  void borrow(const Tensor& tensor, const Tensor& weights);
  void drop_borrowed() noexcept;

 private:
  struct Entry {
    Tensor stand_in;  // Held so that no other tensor can take its address.
    std::optional<Tensor> original;
    std::shared_ptr<const void> last_form{};
    std::shared_ptr<const void> other_form{};
  };

  std::map<const std::byte*, Entry> entries_;
};

}  // namespace infer
