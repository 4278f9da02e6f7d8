#include "pictures/media/confined/channel.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

namespace infer {
namespace {

// Any other word is the number of bytes in the window.
constexpr std::uint32_t go_on = 0;
constexpr std::uint32_t nudged = UINT32_MAX;

}  // namespace

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void Channel::Unmap::operator()(std::byte* window) const { munmap(window, window_size); }

Channel::Channel(Descriptor socket, const Descriptor& memory) : socket_(std::move(socket)) {
  void* window = mmap(nullptr, window_size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.number(), 0);
  if (window == MAP_FAILED) throw std::bad_alloc();
  window_.reset(static_cast<std::byte*>(window));
}

void Channel::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (written_ == window_size) {
      send();
      if (hear() != go_on) throw Broken{};
    }
    const std::size_t count = std::min(bytes.size(), window_size - written_);
    std::ranges::copy(bytes.first(count), window_.get() + written_);
    written_ += count;
    bytes = bytes.subspan(count);
  }
}

void Channel::send() {
  if (!tell(static_cast<std::uint32_t>(std::exchange(written_, 0)))) throw Broken{};
}

void Channel::nudge() noexcept { tell(nudged); }

bool Channel::receive() {
  const std::uint32_t word = hear();
  if (word != nudged) take_window(word);
  return word != nudged;
}

void Channel::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    if (unread_.empty()) {
      if (!tell(go_on)) throw Broken{};
      take_window(hear());
    }
    const std::size_t count = std::min(bytes.size(), unread_.size());
    std::ranges::copy(unread_.first(count), bytes.begin());
    unread_ = unread_.subspan(count);
    bytes = bytes.subspan(count);
  }
}

bool Channel::is_quiet() const {
  pollfd news{.fd = socket_.number(), .events = POLLIN, .revents = 0};
  return poll(&news, 1, 0) == 0;
}

bool Channel::tell(std::uint32_t word) noexcept {
  // The socket never holds more than two words, unless the other end misbehaves.
  return ::send(socket_.number(), &word, sizeof word, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof word;
}

std::uint32_t Channel::hear() {
  constexpr int tick_ms = 50;
  pollfd news{.fd = socket_.number(), .events = POLLIN, .revents = 0};
  while (on_wait && poll(&news, 1, tick_ms) <= 0) on_wait();
  std::uint32_t word = 0;
  if (TEMP_FAILURE_RETRY(recv(socket_.number(), &word, sizeof word, 0)) != sizeof word)
    throw Broken{};
  return word;
}

void Channel::take_window(std::uint32_t size) {
  if (size == 0 || size > window_size) throw Broken{};
  unread_ = {window_.get(), size};
}

}  // namespace infer
