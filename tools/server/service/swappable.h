#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace infer::server {

/// A value that one thread replaces while others use it.
template <typename T>
class Swappable {
 public:
  using Pointer = std::shared_ptr<const T>;

  explicit Swappable(Pointer first = nullptr) : value_(std::move(first)) {}

  [[nodiscard]] Pointer get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }

  Pointer exchange(Pointer next) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(value_, std::move(next));
  }

 private:
  mutable std::mutex mutex_;
  Pointer value_;
};

}  // namespace infer::server
