#include "pictures/media/confined/channel.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace infer {
namespace {

// Any other word is the number of bytes in the window.
constexpr std::uint32_t go_on = 0;
constexpr std::uint32_t nudged = UINT32_MAX;

}  // namespace

void Channel::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (written_ == Link::window_size) {
      send();
      if (hear() != go_on) throw Broken{};
    }
    const std::size_t count = std::min(bytes.size(), Link::window_size - written_);
    std::ranges::copy(bytes.first(count), link_.window() + written_);
    written_ += count;
    bytes = bytes.subspan(count);
  }
}

void Channel::send() {
  if (!link_.send(static_cast<std::uint32_t>(std::exchange(written_, 0)))) throw Broken{};
}

void Channel::nudge() noexcept { std::ignore = link_.send(nudged); }

bool Channel::receive() {
  const std::uint32_t word = hear();
  if (word != nudged) take_window(word);
  return word != nudged;
}

void Channel::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    if (unread_.empty()) {
      if (!link_.send(go_on)) throw Broken{};
      take_window(hear());
    }
    const std::size_t count = std::min(bytes.size(), unread_.size());
    std::ranges::copy(unread_.first(count), bytes.begin());
    unread_ = unread_.subspan(count);
    bytes = bytes.subspan(count);
  }
}

std::uint32_t Channel::hear() {
  while (on_wait && !link_.is_ready(std::chrono::milliseconds(50))) on_wait();
  const std::optional<std::uint32_t> word = link_.receive();
  if (!word) throw Broken{};
  return *word;
}

void Channel::take_window(std::uint32_t size) {
  if (size == 0 || size > Link::window_size) throw Broken{};
  unread_ = {link_.window(), size};
}

}  // namespace infer
