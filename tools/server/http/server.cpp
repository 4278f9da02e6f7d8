#include "server/http/server.h"

#include <fmt/core.h>

#include <boost/asio/signal_set.hpp>
#include <csignal>

#include "base/os/environment.h"
#include "base/os/socket.h"
#include "server/http/connection.h"

namespace infer::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

/// Raises the limit on open files as far as needed and allowed.
std::size_t affordable_connections(std::size_t wanted, std::size_t other_files) {
  const std::size_t limit = raise_open_file_limit(wanted + other_files);
  return std::min(wanted, limit - std::min(other_files, limit / 2));
}

}  // namespace

/// Accepts connections and runs the event loop. There are no timers: a round over all connections,
/// several times a second, enforces the deadlines and recovers from failed allocations.
class HttpServer::Listener {
 public:
  Listener(const HttpSettings& settings, int other_files);

  bool run();
  void end() {
    must_end_ = true;
    io.stop();
  }

  asio::io_context io{1};
  tcp::endpoint endpoint;
  Connections all;

 private:
  void make_round();
  void accept(int most);
  void await_signal();
  void stop_accepting();

  asio::basic_socket_acceptor<tcp, Executor> acceptor_{io};
  asio::signal_set signals_{io, SIGTERM, SIGINT};
  std::atomic<bool> must_end_ = false;
  bool awaits_clients_ = false;
  bool awaits_signal_ = false;
  Clock::time_point next_round_;
  Clock::time_point closes_at_ = Clock::time_point::max();
};

HttpServer::Listener::Listener(const HttpSettings& settings, int other_files)
    : all{settings, affordable_connections(settings.max_connections, other_files)} {
  try {
    tcp::resolver resolver(io);
    endpoint =
        *resolver.resolve(settings.host, std::to_string(settings.port), tcp::resolver::passive)
             .begin();
    acceptor_.open(endpoint.protocol());
    claim_port(acceptor_.native_handle());
    acceptor_.bind(endpoint);
    acceptor_.listen();
    acceptor_.non_blocking(true);
    endpoint = acceptor_.local_endpoint();
  } catch (const boost::system::system_error& error) {
    throw CannotListen(fmt::format("cannot listen on port {} of {}: {}", settings.port,
                                   settings.host, error.code().message()));
  }
}

bool HttpServer::Listener::run() {
  const auto never_out_of_work = asio::make_work_guard(io);
  while (!must_end_ && (acceptor_.is_open() || !all.open.empty())) {
    try {
      if (io.stopped()) {  // stop() is how others wake this thread without allocating.
        io.restart();
        next_round_ = {};
        continue;
      }
      if (Clock::now() >= next_round_) make_round();
      io.run_one_until(next_round_);
    } catch (const std::bad_alloc&) {
      next_round_ = std::min(next_round_, Clock::now() + 5ms);
    }
  }
  const bool is_drained = std::ranges::none_of(all.open, &Connection::owes_response);
  for (const auto& connection : all.open) connection->abandon();
  return is_drained;
}

void HttpServer::Listener::make_round() {
  const Clock::time_point now = Clock::now();
  next_round_ = now + 100ms;
  for (auto next = all.open.begin(); next != all.open.end();) {
    const bool has_operation = next->use_count() > 1;
    const std::shared_ptr connection = *next++;
    try {
      connection->tend(now, has_operation);
    } catch (const std::bad_alloc&) {
      connection->close();
    }
  }
  if (now >= closes_at_ && acceptor_.is_open()) stop_accepting();
  if (now >= closes_at_ && now - closes_at_ >= all.settings.drain_timeout) end();
  if (!awaits_signal_) await_signal();
  if (!awaits_clients_) accept(0);
}

/// Accepts up to `most` connections. At the limit, the stalest connection is closed to make room,
/// so idle and slow clients cannot lock others out. New clients stay in the kernel's backlog if a
/// connection may soon become stale, or while a patient request is open. If the system is out of
/// descriptors or memory, the next round tries again.
void HttpServer::Listener::accept(int most) {
  error_code error;
  for (int count = 0; count < most; ++count) {
    const bool is_full = all.open.size() >= all.most;
    if (is_full && std::ranges::none_of(all.open, &Connection::is_stale) &&
        std::ranges::any_of(
            all.open, [](const auto& each) { return each->is_patient() || each->is_stalled(); }))
      return;
    Socket socket = acceptor_.accept(error);
    if (error) break;
    if (is_full && !all.shed_one(&Connection::is_stale)) {
      ++all.load.shed;
      continue;
    }
    const auto connection = std::make_shared<Connection>(all, std::move(socket));
    connection->start(all.open.insert(all.open.end(), connection));
  }
  if (error == asio::error::no_descriptors) all.shed_one(&Connection::is_stalled);
  if (awaits_clients_ || !acceptor_.is_open() || (error && error != asio::error::would_block))
    return;
  acceptor_.async_wait(tcp::acceptor::wait_read, [this](error_code /*closed*/) {
    awaits_clients_ = false;
    accept(1);
  });
  awaits_clients_ = true;
}

void HttpServer::Listener::await_signal() {
  signals_.async_wait([this](error_code /*error*/, int /*signal*/) {
    awaits_signal_ = false;
    if (std::exchange(all.is_draining, true)) return end();
    next_round_ = Clock::now();
    closes_at_ = next_round_ + all.settings.drain_delay;
    all.handler->drain();
  });
  awaits_signal_ = true;
}

void HttpServer::Listener::stop_accepting() {
  // The kernel has already accepted the connections in its backlog, and closing would reset them.
  accept(tcp::acceptor::max_listen_connections);
  acceptor_.close();
  for (const auto& connection : all.open) connection->hurry_if_idle();
}

HttpServer::HttpServer(const HttpSettings& settings, int other_files)
    : listener_(std::make_unique<Listener>(settings, other_files)) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  const asio::ip::address address = listener_->endpoint.address();
  const std::string host = address.is_v6() ? "[" + address.to_string() + "]" : address.to_string();
  return fmt::format("http://{}:{}", host, listener_->endpoint.port());
}

bool HttpServer::is_on_loopback() const { return listener_->endpoint.address().is_loopback(); }

Load HttpServer::load() const {
  Load load = listener_->all.load;
  load.connections = listener_->all.open.size();
  return load;
}

bool HttpServer::run(Handler& handler) {
  listener_->all.handler = &handler;
  return listener_->run();
}

void HttpServer::abort() { listener_->end(); }

}  // namespace infer::server
