#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>

#include "infer/tensor.h"

namespace infer {

/// Holds a graph's weights, so that they can be freed once a back end has packed them.
///
/// In place of each weight tensor, graphs and schedules carry a stand-in: a tensor with the same
/// type and a unique address, whose elements cannot be read. A back end exchanges the stand-in for
/// the original, packs it, and hands the packed form to add_form(). Not thread-safe.
class Vault {
 public:
  /// Takes `weights`, which must not be empty, and returns their stand-in.
  [[nodiscard]] Tensor deposit(Tensor weights);

  /// The weights that `tensor` stands in for, or `tensor` itself if it is not a stand-in. Throws if
  /// the weights have been freed.
  [[nodiscard]] Tensor original(const Tensor& tensor) const;

  /// As original(), but returns dummy values for freed weights. That is enough for planning.
  [[nodiscard]] Tensor readable(const Tensor& tensor) const;

  /// Keeps `form`, a packed copy of the weights, alive. `is_last` says that no further form will be
  /// needed, and frees the original. Does nothing unless `tensor` is a stand-in.
  void add_form(const Tensor& tensor, std::shared_ptr<const void> form, bool is_last) noexcept;

  /// Whether any original weights have been freed.
  [[nodiscard]] bool has_gaps() const;

  /// Supplies the freed weights of a stand-in again, until the next drop_borrowed().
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
