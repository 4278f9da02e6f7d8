// HTTP/1.1: connections, deadlines, the bounds on bodies, and the drain. It knows no route.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/http/exchange.h"

namespace infer::server {

/// What the server asks of the routes. Every call is on the network's one thread, so none may wait.
class Handler {
 public:
  virtual ~Handler() = default;

  /// Returns a response if the request's head alone decides it. The body is then never buffered.
  virtual std::optional<Response> screen(const Request& head) = 0;

  /// Returns a duration if the request is patient. When the server is full, a patient request waits
  /// unread instead of being refused. It is refused only once it has had no response for that long.
  [[nodiscard]] virtual std::optional<Clock::duration> patience(const Request& head) const = 0;

  /// Takes a whole request that passed the screen.
  virtual void handle(std::shared_ptr<Exchange> exchange) = 0;

  /// Makes the response for a refusal that the HTTP layer decided. `head` is blank if it could not
  /// be read.
  virtual Response refuse(const Request& head, const Refusal& refusal) = 0;

  /// Sees every response as it is about to be sent.
  virtual void finish(const Request& head, Response& response) = 0;

  /// The process has been told to stop.
  virtual void drain() = 0;
};

struct Load {
  std::size_t connections = 0;
  int queue_depth = 0;     ///< Requests that have been read and not yet answered.
  std::uint64_t shed = 0;  ///< Connections and uploads that have been cut for want of room.
};

/// The address is in use or not up yet, so a later try may work.
struct CannotListen : std::runtime_error {
  using runtime_error::runtime_error;
};

class HttpServer {
 public:
  /// Listens, and takes over SIGTERM and SIGINT. It leaves `other_files` descriptors to the rest of
  /// the process, and must outlive every Exchange that it hands out.
  HttpServer(const HttpSettings& settings, int other_files);
  ~HttpServer();

  /// Such as "http://127.0.0.1:8000".
  [[nodiscard]] std::string url() const;
  [[nodiscard]] bool is_on_loopback() const;

  /// Only for the handler to call.
  [[nodiscard]] Load load() const;

  /// Serves until a signal has come and every accepted request is answered. A second signal, or the
  /// drain's time-out, cuts that short and abandons the rest. Returns false if a fully received
  /// request went unanswered.
  bool run(Handler& handler);

  /// Makes run() return at once. Safe from any thread.
  void abort();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace infer::server
