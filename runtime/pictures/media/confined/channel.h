#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>

namespace infer {

/// An open file of any kind.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

/// One end of a line between two processes, which take turns. Messages of any length pass through
/// a window of shared memory, and a socket says how full it is. Neither end trusts the other.
class Channel {
 public:
  static constexpr std::size_t window_size = std::size_t{4} << 20U;

  /// Thrown when the other end has gone, or breaks the rules.
  struct Broken {};

  /// `memory` has the window's size.
  Channel(Descriptor socket, const Descriptor& memory);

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

  /// For an end that is owed nothing: whether the other is still there.
  [[nodiscard]] bool is_quiet() const;

 private:
  struct Unmap {
    void operator()(std::byte* window) const;
  };

  bool tell(std::uint32_t word) noexcept;
  std::uint32_t hear();
  void take_window(std::uint32_t size);

  Descriptor socket_;
  std::unique_ptr<std::byte, Unmap> window_;
  std::size_t written_ = 0;
  std::span<const std::byte> unread_;
};

}  // namespace infer
