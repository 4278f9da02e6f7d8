#include "base/os/socket.h"

#include <winsock2.h>

namespace infer {
namespace {

/// Which of `wanted` hold now, with POLLHUP and the errors.
int state_of(std::intptr_t socket, SHORT wanted) {
  WSAPOLLFD news{.fd = static_cast<SOCKET>(socket), .events = wanted, .revents = 0};
  return WSAPoll(&news, 1, 0) > 0 ? news.revents : 0;
}

}  // namespace

const int discard_flags = 0;

// A port is free at once here anyway, and SO_REUSEADDR would let two servers share it.
void claim_port(std::intptr_t socket) {
  const BOOL yes = TRUE;
  setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, reinterpret_cast<const char*>(&yes),
             sizeof yes);
}

Peer peer_of(std::intptr_t socket) {
  const int state = state_of(socket, POLLRDNORM);
  if ((state & (POLLERR | POLLNVAL)) != 0) return Peer::gone;
  return (state & POLLHUP) != 0 ? Peer::finished_sending : Peer::connected;
}

bool send_byte(std::intptr_t socket, char byte) {
  return (state_of(socket, POLLWRNORM) & POLLWRNORM) != 0 && send(socket, &byte, 1, 0) == 1;
}

}  // namespace infer
