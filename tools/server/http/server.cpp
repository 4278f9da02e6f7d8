// The only file that includes Asio and Beast's parser, which are slow to compile.
#include "server/http/server.h"

#include <fmt/chrono.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <charconv>
#include <csignal>
#include <ctime>
#include <limits>
#include <list>
#include <utility>

#include "base/text.h"

namespace infer::server {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

constexpr std::uint32_t max_head = 16U << 10U;
constexpr std::size_t first_read = 2U << 10U;
constexpr std::size_t later_reads = 64U << 10U;
/// How long a drain leaves an idle connection open: its next request may be on the wire already.
constexpr auto idle_grace = 1s;
/// How long a client may go on sending after the last reply. Closing on it at once would reset the
/// connection, and it might never see that reply.
constexpr auto linger_time = 2s;

/// Beast's string body reserves what the client announces. This one grows with what it sends.
struct GrowingBody {
  using value_type = std::string;

  class reader {  // NOLINT(readability-identifier-naming): Beast looks for this name.
   public:
    template <typename Header>
    reader(Header& /*header*/, std::string& body) : body_(body) {}

    void init(const boost::optional<std::uint64_t>& length, error_code& error) {
      announced_ = length.value_or(0);
      error = {};
    }

    std::size_t put(asio::const_buffer bytes, error_code& error) {
      const std::size_t size = body_.size() + bytes.size();
      try {
        if (size > body_.capacity()) body_.reserve(std::min(announced_, 64 * size));
        body_.append(static_cast<const char*>(bytes.data()), bytes.size());
        error = {};
      } catch (const std::bad_alloc&) {
        error = http::error::bad_alloc;
      }
      return bytes.size();
    }

    static void finish(error_code& error) { error = {}; }

   private:
    std::string& body_;
    std::size_t announced_ = 0;
  };
};

std::string_view view(beast::string_view text) { return {text.data(), text.size()}; }

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return decoded;
}

void copy_head(const http::request_header<>& head, Request& request) {
  request.method = view(head.method_string());
  std::string_view target = view(head.target());
  request.path = percent_decoded(take_until(target, '?'));
  while (!target.empty()) {
    std::string_view pair = take_until(target, '&');
    const std::string name = percent_decoded(take_until(pair, '='));
    request.query[name] = percent_decoded(pair);
  }
  for (const auto& field : head) {
    std::string& value = request.headers[lower_case(view(field.name_string()))];
    value.append(value.empty() ? "" : ", ").append(view(field.value()));
  }
}

/// Raises the limit on open files as far as needed and allowed.
std::size_t affordable_connections(std::size_t wanted) {
  constexpr rlim_t other_files = 128;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::clamp<rlim_t>(wanted + other_files, limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(wanted, limit.rlim_cur - std::min(other_files, limit.rlim_cur / 2));
}

}  // namespace

class HttpServer::Listener {
 public:
  using Connections = std::list<std::shared_ptr<Connection>>;

  explicit Listener(const HttpSettings& chosen);

  bool run(Handler& routes);
  void forget(Connections::iterator connection);

  const HttpSettings settings;
  asio::io_context io{1};
  tcp::endpoint endpoint;
  Handler* handler = nullptr;
  /// The one whose latest request began longest ago comes first.
  Connections connections;
  std::size_t buffered_bytes = 0;
  bool is_draining = false;

 private:
  void accept();
  void adopt(Socket socket);
  void await_signal();
  void stop_accepting();
  void stop_if_drained();

  asio::basic_socket_acceptor<tcp, Executor> acceptor_{io};
  asio::signal_set signals_{io, SIGTERM, SIGINT};
  Timer accept_timer_{io};
  Timer drain_timer_{io};
  std::size_t max_connections_;
};

/// One request at a time: wait, read the head, read the body, await the handler, write. Each state
/// but the handler's has a deadline, and each has exactly one operation pending.
class HttpServer::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Listener& listener, Socket socket)
      : listener_(listener), socket_(std::move(socket)), timer_(listener.io) {}

  void start(Listener::Connections::iterator place) {
    place_ = place;
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    await_request();
  }

  void hurry_if_idle() {
    if (state_ == State::idle) set_deadline(idle_grace);
  }

  /// Whether closing it would lose no work.
  [[nodiscard]] bool is_expendable() const {
    return state_ != State::handling && state_ != State::writing;
  }

  void close() {
    if (std::exchange(state_, State::closed) == State::closed) return;
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
    hold(0);
    listener_.forget(place_);
  }

 private:
  enum class State { idle, reading, handling, writing, skipping, closed };
  using Step = void (Connection::*)(error_code, std::size_t);

  /// A completion handler that keeps the connection alive. All are of one type, so that each of
  /// Beast's operations is compiled once.
  struct Continuation {
    std::shared_ptr<Connection> self;
    Step step;
    void operator()(error_code error, std::size_t bytes) const {
      if (self->state_ != State::closed) ((*self).*step)(error, bytes);
    }
  };
  Continuation then(Step step) { return {shared_from_this(), step}; }

  void set_deadline(Clock::duration time) {
    timer_.expires_after(time);
    timer_.async_wait([self = shared_from_this()](error_code /*cancelled*/) {
      if (self->timer_.expiry() <= Clock::now()) self->on_deadline();
    });
  }

  void on_deadline() {
    if (state_ == State::reading) {
      error_code ignored;  // This read fails, as would the next, and a 408 follows.
      socket_.cancel(ignored);
      socket_.shutdown(Socket::shutdown_receive, ignored);
    } else if (state_ != State::handling) {
      close();
    }
  }

  [[nodiscard]] bool is_late() const { return timer_.expiry() <= Clock::now(); }

  /// Sets this connection's share of the buffered bytes.
  void hold(std::size_t bytes) {
    listener_.buffered_bytes += bytes - std::exchange(held_bytes_, bytes);
  }

  void await_request() {
    if (buffer_.size() > 0) return on_first_bytes({}, 0);
    state_ = State::idle;
    buffer_.shrink_to_fit();
    set_deadline(listener_.is_draining ? idle_grace : listener_.settings.idle_timeout);
    socket_.async_read_some(buffer_.prepare(first_read), then(&Connection::on_first_bytes));
  }

  void on_first_bytes(error_code error, std::size_t bytes) {
    if (error) return close();
    buffer_.commit(bytes);
    state_ = State::reading;
    request_ = {.began = Clock::now()};
    listener_.connections.splice(listener_.connections.end(), listener_.connections, place_);
    set_deadline(listener_.settings.client_timeout);
    parser_.emplace();
    parser_->header_limit(max_head);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());  // on_head() checks it.
    http::async_read_header(socket_, buffer_, *parser_, then(&Connection::on_head));
  }

  void on_head(error_code error, std::size_t /*bytes*/) {
    if (error) return on_read_error(error);
    copy_head(parser_->get(), request_);
    if (parser_->get().count(http::field::transfer_encoding) > 0 && !parser_->chunked()) {
      return on_read_error(http::error::bad_transfer_encoding);
    }
    const std::size_t length = parser_->content_length().value_or(0);
    if (auto response = listener_.handler->screen(request_)) return answer_early(*response);
    if (const auto refusal = check_room(length)) {
      Response response = listener_.handler->refuse(request_, *refusal);
      return answer_early(response);
    }
    if (!parser_->is_done()) buffer_.reserve(later_reads);
    if (!awaits_permission()) return on_body({}, 0);
    static constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(socket_, asio::buffer(go_on), then(&Connection::on_body));
  }

  [[nodiscard]] bool awaits_permission() const {
    return !parser_->is_done() && lower_case(request_.header("expect")) == "100-continue";
  }

  [[nodiscard]] std::optional<Refusal> check_room(std::size_t body_bytes) const {
    const HttpSettings& settings = listener_.settings;
    if (body_bytes > settings.max_body) {
      return Refusal::too_large(
          fmt::format("the body is past the limit of {} bytes", settings.max_body));
    }
    if (listener_.buffered_bytes - held_bytes_ + body_bytes > settings.max_buffered) {
      return Refusal::overloaded("the server's buffers are full");
    }
    return std::nullopt;
  }

  void on_body(error_code error, std::size_t /*bytes*/) {
    if (error) return on_read_error(error);
    std::string& body = parser_->get().body();
    if (const auto refusal = check_room(body.size())) return give_up(*refusal);
    hold(body.size());
    if (!parser_->is_done()) {
      if (is_late()) return on_read_error(asio::error::timed_out);
      return http::async_read_some(socket_, buffer_, *parser_, then(&Connection::on_body));
    }
    state_ = State::handling;
    request_.body = std::move(body);
    // Nothing closes a connection in this state, so the listener's list keeps it alive.
    listener_.handler->handle(request_, [this](Response response) {
      asio::post(listener_.io, [this, response = std::move(response)]() mutable {
        write(response, parser_->keep_alive());
      });
    });
  }

  void on_read_error(error_code error) {
    if (is_late()) {
      give_up({408, "timeout", "the request took too long to arrive"});
    } else if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      give_up({431, "limit_exceeded", fmt::format("the headers are past {} bytes", max_head)});
    } else if (error == http::error::bad_alloc) {
      give_up(Refusal::overloaded("the server is out of memory"));
    } else if (error.category() == error_code(http::error::bad_method).category()) {
      give_up(Refusal::bad_request("the request is not valid HTTP: " + error.message()));
    } else {
      close();
    }
  }

  void give_up(const Refusal& refusal) {
    Response response = listener_.handler->refuse(request_, refusal);
    write(response, false);
  }

  /// The connection survives if the unread body is sure to come, and has a known and fair length.
  void answer_early(Response& response) {
    unread_bytes_ = parser_->content_length().value_or(0);
    write(response, parser_->keep_alive() && !parser_->chunked() && !awaits_permission() &&
                        unread_bytes_ <= listener_.settings.max_body);
  }

  void write(Response& response, bool keep_alive) {
    state_ = State::writing;
    listener_.handler->finish(request_, response);
    const bool is_old_client = parser_->is_header_done() && parser_->get().version() < 11;
    auto& message = response_.emplace();
    message.version(is_old_client ? 10 : 11);
    message.result(response.status);
    message.set(http::field::date,
                fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(std::time({}))));
    message.set(http::field::content_type, std::string(response.content_type));
    for (const auto& [name, value] : response.headers) message.set(name, value);
    message.content_length(response.body.size());
    message.keep_alive(keep_alive && !listener_.is_draining);
    if (request_.method != "HEAD") message.body() = std::move(response.body);
    parser_.reset();
    std::exchange(request_, {});  // Assigning would keep the body's memory.
    hold(message.body().size());
    set_deadline(listener_.settings.client_timeout);
    http::async_write(socket_, message, then(&Connection::on_written));
  }

  void on_written(error_code error, std::size_t /*bytes*/) {
    if (error) return close();
    state_ = State::skipping;
    if (!response_->keep_alive()) {
      socket_.shutdown(Socket::shutdown_send, error);
      unread_bytes_ = std::numeric_limits<std::size_t>::max();
      set_deadline(linger_time);
    }
    response_.reset();
    hold(0);
    const std::size_t at_hand = std::min(unread_bytes_, buffer_.size());
    buffer_.consume(at_hand);
    skip(error, at_hand);
  }

  /// With MSG_TRUNC, Linux drops the bytes without copying them, which keeps refusals cheap.
  void skip(error_code error, std::size_t bytes) {
    if (error) return close();
    unread_bytes_ -= bytes;
    if (unread_bytes_ == 0) return await_request();
    static std::array<char, std::size_t{1} << 20U> nowhere;
    socket_.async_receive(asio::buffer(nowhere, unread_bytes_), MSG_TRUNC, then(&Connection::skip));
  }

  Listener& listener_;
  Listener::Connections::iterator place_;
  Socket socket_;
  Timer timer_;
  State state_ = State::idle;
  beast::flat_buffer buffer_{later_reads};
  std::optional<http::request_parser<GrowingBody>> parser_;
  Request request_;
  std::optional<http::response<http::string_body>> response_;
  std::size_t held_bytes_ = 0;
  std::size_t unread_bytes_ = 0;
};

HttpServer::Listener::Listener(const HttpSettings& chosen)
    : settings(chosen), max_connections_(affordable_connections(settings.max_connections)) {
  try {
    tcp::resolver resolver(io);
    endpoint =
        *resolver.resolve(settings.host, std::to_string(settings.port), tcp::resolver::passive)
             .begin();
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
    acceptor_.non_blocking(true);
    endpoint = acceptor_.local_endpoint();
  } catch (const boost::system::system_error& error) {
    throw Error(ErrorCode::io_error,
                fmt::format("cannot listen on port {} of {}: {}", settings.port, settings.host,
                            error.code().message()));
  }
}

bool HttpServer::Listener::run(Handler& routes) {
  handler = &routes;
  accept();
  await_signal();
  io.run();
  return std::ranges::all_of(connections, &Connection::is_expendable);
}

void HttpServer::Listener::accept() {
  if (!acceptor_.is_open()) return;
  acceptor_.async_accept([this](error_code error, Socket socket) {
    if (!error) {
      adopt(std::move(socket));
      return accept();
    }
    accept_timer_.expires_after(50ms);  // The system is out of files or memory: do not spin.
    accept_timer_.async_wait([this](error_code /*cancelled*/) { accept(); });
  });
}

/// At the limit the stalest connection makes way, so idle and slow clients cannot lock others out.
void HttpServer::Listener::adopt(Socket socket) {
  if (connections.size() >= max_connections_) {
    const auto stalest = std::ranges::find_if(connections, &Connection::is_expendable);
    if (stalest == connections.end()) return;
    std::shared_ptr(*stalest)->close();
  }
  const auto connection = std::make_shared<Connection>(*this, std::move(socket));
  connection->start(connections.insert(connections.end(), connection));
}

void HttpServer::Listener::forget(Connections::iterator connection) {
  connections.erase(connection);
  stop_if_drained();
}

void HttpServer::Listener::await_signal() {
  signals_.async_wait([this](error_code /*error*/, int /*signal*/) {
    if (std::exchange(is_draining, true)) return io.stop();
    handler->drain();
    drain_timer_.expires_after(settings.drain_delay);
    drain_timer_.async_wait([this](error_code /*cancelled*/) { stop_accepting(); });
    await_signal();
  });
}

void HttpServer::Listener::stop_accepting() {
  // The system has accepted these on our behalf, and closing would reset them.
  for (error_code error; !error;) {
    Socket socket = acceptor_.accept(error);
    if (!error) adopt(std::move(socket));
  }
  acceptor_.close();
  for (const auto& connection : connections) connection->hurry_if_idle();
  drain_timer_.expires_after(settings.drain_timeout);
  drain_timer_.async_wait([this](error_code /*cancelled*/) { io.stop(); });
  stop_if_drained();
}

/// By way of the queue, in which the acceptor may have left one last connection.
void HttpServer::Listener::stop_if_drained() {
  if (acceptor_.is_open()) return;
  asio::post(io, [this] {
    if (connections.empty()) io.stop();
  });
}

HttpServer::HttpServer(const HttpSettings& settings)
    : listener_(std::make_unique<Listener>(settings)) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  const asio::ip::address address = listener_->endpoint.address();
  const std::string host = address.is_v6() ? "[" + address.to_string() + "]" : address.to_string();
  return fmt::format("http://{}:{}", host, listener_->endpoint.port());
}

bool HttpServer::is_on_loopback() const { return listener_->endpoint.address().is_loopback(); }

std::size_t HttpServer::connections() const { return listener_->connections.size(); }

bool HttpServer::run(Handler& handler) { return listener_->run(handler); }

void HttpServer::abort() { listener_->io.stop(); }

}  // namespace infer::server
