#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>

#include "base/os/link.h"

namespace infer {

/// One end of a line between two processes, which take turns. Messages of any length pass through
/// the link's window, and a word says how full the window is. Neither end trusts the other.
class Channel {
 public:
  /// Thrown when the other end has gone, or breaks the rules.
  struct Broken {};

  explicit Channel(Link link) : link_(std::move(link)) {}

  /// Called again and again while this end waits. It may throw.
  std::function<void()> on_wait;

  /// Adds to a message, which send() ends.
  void write(std::span<const std::byte> bytes);
  void send();

  /// A word outside any message, which needs no answer.
  void nudge() noexcept;

  /// Waits for the start of a message. False for a nudge.
  bool receive();
  void read(std::span<std::byte> bytes);

  template <typename T>
  void write_value(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    write(std::as_bytes(std::span(&value, 1)));
  }

  template <typename T>
  T read_value() {
    T value{};
    read(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// For an end that awaits no message: whether the other end is still there.
  [[nodiscard]] bool is_quiet() const { return !link_.is_ready({}); }

 private:
  std::uint32_t hear();
  void take_window(std::uint32_t size);

  Link link_;
  std::size_t written_ = 0;
  std::span<const std::byte> unread_;
};

}  // namespace infer
