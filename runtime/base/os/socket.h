// What a server needs to know of a TCP socket, and Asio cannot tell without reading from it.
#pragma once

#include <cstdint>

namespace infer {

enum class Peer {
  connected,
  finished_sending,  ///< The peer may still be reading, or may have closed its socket.
  gone,
};

Peer peer_of(std::intptr_t socket);

/// Never waits. Returns whether the byte was sent.
bool send_byte(std::intptr_t socket, char byte);

}  // namespace infer
