// What a server needs of a TCP socket, and Asio does not offer alike on every system.
#pragma once

#include <cstdint>

namespace infer {

/// Call this before binding. A restarted server then gets its port at once, and a second server
/// cannot share it.
void claim_port(std::intptr_t socket);

/// The flags for receiving bytes that nobody will read. Linux then drops the bytes without copying
/// them, which keeps refusals cheap.
extern const int discard_flags;

enum class Peer {
  connected,
  finished_sending,  ///< The peer may still be reading, or may have closed its socket.
  gone,
};

Peer peer_of(std::intptr_t socket);

/// Never waits. Returns whether the byte was sent.
bool send_byte(std::intptr_t socket, char byte);

}  // namespace infer
