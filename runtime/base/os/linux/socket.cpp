#include "base/os/socket.h"

#include <poll.h>
#include <sys/socket.h>

namespace infer {

const int discard_flags = MSG_TRUNC;

void claim_port(std::intptr_t socket) {
  const int yes = 1;
  setsockopt(static_cast<int>(socket), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
}

Peer peer_of(std::intptr_t socket) {
  pollfd news{.fd = static_cast<int>(socket), .events = POLLRDHUP, .revents = 0};
  if (poll(&news, 1, 0) <= 0) return Peer::connected;
  return news.revents == POLLRDHUP ? Peer::finished_sending : Peer::gone;
}

bool send_byte(std::intptr_t socket, char byte) {
  return send(static_cast<int>(socket), &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

}  // namespace infer
