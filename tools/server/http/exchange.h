#pragma once

#include <atomic>
#include <optional>

#include "server/http/message.h"

namespace infer::server {

/// Counts the bytes of all request and reply bodies that are in memory.
struct Buffers {
  const std::size_t limit;
  std::atomic<std::size_t> held = 0;
};

/// A request and its response. Handlers get it as a shared pointer, and the response is sent when
/// the last copy is destroyed. If work was dropped on the way and no response was set, the client
/// gets a 503.
class Exchange {
 public:
  explicit Exchange(Buffers& buffers) : buffers_(buffers) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { hold(0); }

  Request request;
  std::optional<Response> response;
  /// Nobody waits for the response any more.
  std::atomic<bool> is_abandoned = false;

  /// The bytes that this exchange counts against the Buffers.
  [[nodiscard]] std::size_t held() const { return held_; }
  void hold(std::size_t bytes) { buffers_.held += bytes - std::exchange(held_, bytes); }
  [[nodiscard]] bool has_room_for(std::size_t bytes) const {
    return buffers_.held - held_ + bytes <= buffers_.limit;
  }

 private:
  Buffers& buffers_;
  std::size_t held_ = 0;
};

}  // namespace infer::server
