#include "server/http/connection.h"

#include <fmt/chrono.h>

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/status.hpp>
#include <ctime>
#include <limits>

#include "base/os/socket.h"
#include "base/text.h"

namespace infer::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;

constexpr std::uint32_t max_head = 16U << 10U;
constexpr std::size_t first_read = 2U << 10U;
constexpr std::size_t later_reads = 64U << 10U;
/// How long a drain leaves an idle connection open: its next request may be on the wire already.
constexpr auto idle_grace = 1s;
/// How long a client may go on sending after the last reply. Closing the socket at once would reset
/// the connection, and the client might never see that reply.
constexpr auto linger_time = 2s;

std::string_view view(boost::beast::string_view text) { return {text.data(), text.size()}; }

/// A client that takes the server for a proxy sends the whole URL.
std::string_view without_host(std::string_view target) {
  const std::size_t colon = target.find("://");
  const std::string scheme = colon <= 5 ? lower_case(target.substr(0, colon)) : "";
  if (scheme != "http" && scheme != "https") return target;
  return target.substr(std::min(target.find_first_of("/?", colon + 3), target.size()));
}

void copy_head(const http::request_header<>& head, Request& request) {
  request.method = view(head.method_string());
  std::string_view target = without_host(view(head.target()));
  request.path = percent_decoded(take_until(target, '?'));
  if (request.path.empty()) request.path = "/";
  while (!target.empty()) {
    std::string_view pair = take_until(target, '&');
    if (pair.empty()) continue;
    const std::string name = percent_decoded(take_until(pair, '='));
    request.query.emplace(name, percent_decoded(pair));
  }
  for (const auto& field : head) {
    std::string& value = request.headers[lower_case(view(field.name_string()))];
    value.append(value.empty() ? "" : ", ").append(view(field.value()));
  }
}

std::string head_of(const Response& response, bool is_old_client, bool keep_alive) {
  std::string head = fmt::format(
      "HTTP/1.{} {} {}\r\nDate: {:%a, %d %b %Y %T} GMT\r\nContent-Type: {}\r\nContent-Length: "
      "{}\r\n",
      is_old_client ? 0 : 1, response.status,
      view(http::obsolete_reason(http::int_to_status(response.status))), fmt::gmtime(std::time({})),
      response.content_type, response.body.size());
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  if (keep_alive == is_old_client)
    head += fmt::format("Connection: {}\r\n", keep_alive ? "keep-alive" : "close");
  return head + "\r\n";
}

/// A new connection or request has this long before it can be shed to make room for another.
constexpr auto time_for_a_head = 500ms;

Refusal overdue() { return Refusal::overloaded("the request has waited too long"); }

/// Frees the value's memory, which assigning an empty string would keep.
template <typename T>
void release(T& value) {
  std::exchange(value, {});
}

}  // namespace

bool Connections::shed_one(bool (Connection::*test)() const) {
  const auto stalest = std::ranges::find_if(open, test);
  if (stalest == open.end()) return false;
  std::shared_ptr(*stalest)->close();
  ++load.shed;
  return true;
}

/// A completion handler that keeps the connection alive. All are of one type, so that each of
/// Beast's operations is compiled once.
struct Connection::Continuation {
  std::shared_ptr<Connection> self;
  Step step;
  void operator()(Code error, std::size_t bytes) const {
    if (self->state_ != State::closed) ((*self).*step)(error, bytes);
  }
};

Connection::Continuation Connection::then(Step step) { return {shared_from_this(), step}; }

Connection::Connection(Connections& all, Socket socket)
    : all_(all), socket_(std::move(socket)), buffer_(later_reads), exchange_(all.buffers) {}

void Connection::start(Connections::List::iterator place) {
  place_ = place;
  Code ignored;
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  stalls_at_ = Clock::now() + time_for_a_head;
  await_request();
}

void Connection::tend(Clock::time_point now, bool has_operation) {
  if (state_ == State::handling && now >= overdue_at_ && !exchange_.is_abandoned.exchange(true))
    is_overdue_ = true;
  if (state_ == State::handling) return is_handled_ ? on_handled() : watch_client();
  if (state_ == State::waiting) return now < overdue_at_ ? wait_for_room() : give_up(overdue());
  if (has_operation && now < deadline_) return;
  if (state_ != State::reading) return close();
  if (has_operation) return stop_reading({408, "timeout", "the request took too long to arrive"});
  give_up(Refusal::out_of_memory());  // A failed allocation lost the pending operation.
}

void Connection::hurry_if_idle() {
  if (state_ == State::idle) set_deadline(idle_grace);
}

void Connection::close() noexcept {
  if (std::exchange(state_, State::closed) == State::closed) return;
  Code ignored;
  socket_.close(ignored);
  set_busy(false);
  exchange_.hold(0);
  all_.open.erase(place_);
}

bool Connection::owes_response() const {
  return (state_ == State::handling && (!exchange_.is_abandoned || is_overdue_)) ||
         state_ == State::waiting || state_ == State::writing;
}

bool Connection::is_stalled() const {
  return state_ != State::handling && state_ != State::waiting &&
         (!(is_busy_ || state_ == State::writing) || stalls_at_ <= Clock::now());
}

void Connection::set_busy(bool is_busy) noexcept {
  if (std::exchange(is_busy_, is_busy) != is_busy) all_.busy += is_busy ? 1 : -1;
}

/// Postpones `stalls_at_` for the bytes just transferred. They earn time at the rate that would
/// move the whole buffer within the client time-out, up to one second ahead. So a steady transfer
/// that can finish in time never counts as stalled, and a trickle does.
void Connection::note_progress(std::size_t bytes) {
  const auto share = static_cast<double>(bytes) /
                     static_cast<double>(std::max(
                         state_ == State::reading ? received_ : exchange_.held(), later_reads));
  const Clock::time_point now = Clock::now();
  const auto earned = std::chrono::duration_cast<Clock::duration>(all_.settings.client_timeout *
                                                                  std::min(share, 1.0));
  stalls_at_ = std::min<Clock::time_point>(std::max(stalls_at_, now) + earned, now + 1s);
  all_.open.splice(all_.open.end(), all_.open, place_);
}

void Connection::await_request() {
  if (buffer_.size() > 0) return on_first_bytes({}, 0);
  state_ = State::idle;
  buffer_.shrink_to_fit();
  set_deadline(all_.is_draining ? idle_grace : all_.settings.idle_timeout);
  socket_.async_read_some(buffer_.prepare(first_read), then(&Connection::on_first_bytes));
}

void Connection::on_first_bytes(Code error, std::size_t bytes) {
  if (error) return close();
  buffer_.commit(bytes);
  state_ = State::reading;
  received_ = reserved_ = 0;
  exchange_.request.began = Clock::now();
  stalls_at_ = exchange_.request.began + time_for_a_head;
  note_progress(0);
  set_deadline(all_.settings.client_timeout);
  parser_.emplace();
  parser_->header_limit(max_head);
  parser_->body_limit(std::numeric_limits<std::uint64_t>::max());  // on_head() checks it.
  http::async_read_header(socket_, buffer_, *parser_, then(&Connection::on_head));
}

void Connection::on_head(Code error, std::size_t /*bytes*/) {
  if (error || interruption_) return on_read_error(error);
  Request& request = exchange_.request;
  copy_head(parser_->get(), request);
  if (parser_->get().count(http::field::transfer_encoding) > 0 && !parser_->chunked()) {
    return on_read_error(http::error::bad_transfer_encoding);
  }
  if (auto response = all_.handler->screen(request)) return answer_early(std::move(*response));
  if (const auto patience = all_.handler->patience(request);
      patience && parser_->content_length().value_or(0) <= all_.settings.max_body) {
    overdue_at_ = request.began + *patience;
    state_ = State::waiting;
    return wait_for_room();
  }
  if (!has_seat()) {
    ++all_.load.shed;
    return give_up(Refusal::overloaded("the server has too many connections"));
  }
  if (const auto refusal = make_room(parser_->content_length().value_or(0)))
    return answer_early(all_.handler->refuse(request, *refusal));
  set_busy(true);
  stalls_at_ = request.began;
  read_body();
}

/// Whether this connection may send a body. Some connections are reserved for requests without one,
/// so that a health check always gets through.
bool Connection::has_seat() const {
  const std::size_t kept = std::min<std::size_t>((all_.most + 6) / 10, 32);
  return all_.busy + kept < all_.most || all_.shed_one(&Connection::is_stalled_upload);
}

/// Starts reading a patient request's body if there is room, and otherwise leaves it for the next
/// round. A body of unknown length is assumed to be of the maximum size, and so is a compressed
/// body once it is inflated.
void Connection::wait_for_room() {
  const std::size_t largest = all_.settings.max_body;
  const std::size_t length = parser_->content_length().value_or(largest);
  const bool is_compressed = !exchange_.request.header("content-encoding").empty();
  const std::size_t wanted = std::min(length + (is_compressed ? largest : 0), all_.buffers.limit);
  if (!has_seat() || !find_room(wanted)) {
    if (peer_of(socket_.native_handle()) == Peer::gone) close();
    return;
  }
  set_busy(true);
  exchange_.hold(reserved_ = wanted);
  state_ = State::reading;
  stalls_at_ = Clock::now() + 1s;
  set_deadline(all_.settings.client_timeout);
  read_body();
}

void Connection::read_body() {
  if (!parser_->is_done()) buffer_.reserve(later_reads);
  if (!awaits_permission()) return on_body({}, 0);
  static constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
  asio::async_write(socket_, asio::buffer(go_on), then(&Connection::on_body));
}

bool Connection::awaits_permission() const {
  return !parser_->is_done() && parser_->get().version() >= 11 &&
         lower_case(exchange_.request.header("expect")) == "100-continue";
}

std::optional<Refusal> Connection::make_room(std::size_t body_bytes) {
  if (body_bytes > all_.settings.max_body) {
    return Refusal::too_large(
        fmt::format("the body is past the limit of {} bytes", all_.settings.max_body));
  }
  return find_room(body_bytes) ? std::nullopt : std::optional(Refusal::full_buffers());
}

/// Makes room in the buffers by dropping other transfers: stalled ones first, and then unfinished
/// uploads that are far larger than this one.
bool Connection::find_room(std::size_t body_bytes) {
  const std::size_t whole = parser_->content_length().value_or(body_bytes);
  const auto find_holder = [&](const auto& test) {
    return std::ranges::find_if(all_.open, [&](const auto& other) {
      return other.get() != this && other->state_ != State::handling &&
             other->exchange_.held() > 0 && test(*other);
    });
  };
  while (!exchange_.has_room_for(body_bytes)) {
    auto holder = find_holder(std::mem_fn(&Connection::is_stalled));
    if (holder == all_.open.end()) {
      holder = find_holder([&](const Connection& other) {
        return other.state_ == State::reading && other.reserved_ == 0 &&
               other.exchange_.held() / 8 > whole;
      });
    }
    if (holder == all_.open.end()) return false;
    std::shared_ptr(*holder)->drop_body();
    ++all_.load.shed;
  }
  return true;
}

void Connection::drop_body() {
  if (state_ != State::reading) return close();
  stop_reading(Refusal::full_buffers());
  release(parser_->get().body());
  exchange_.hold(0);
}

/// Makes the pending read fail, and any later read too. on_read_error() then sends the refusal.
void Connection::stop_reading(const Refusal& refusal) {
  interruption_ = refusal;
  Code ignored;
  socket_.cancel(ignored);
  socket_.shutdown(Socket::shutdown_receive, ignored);
}

void Connection::on_body(Code error, std::size_t /*bytes*/) {
  if (error || interruption_) return on_read_error(error);
  const std::size_t size = parser_->get().body().size();
  const bool is_reserved = reserved_ > 0 && size <= std::min(reserved_, all_.settings.max_body);
  if (const auto refusal = is_reserved ? std::nullopt : make_room(size)) return give_up(*refusal);
  note_progress(size - std::exchange(received_, size));
  const bool may_grow =
      !parser_->is_done() || !exchange_.request.header("content-encoding").empty();
  exchange_.hold(may_grow ? std::max(size, reserved_) : size);
  if (parser_->is_done()) return hand_over();
  http::async_read_some(socket_, buffer_, *parser_, then(&Connection::on_body));
}

void Connection::on_read_error(Code error) {
  if (interruption_) {
    give_up(*interruption_);
  } else if (error == http::error::header_limit || error == http::error::buffer_overflow) {
    give_up({431, "limit_exceeded", fmt::format("the headers are past {} bytes", max_head)});
  } else if (error.category() == Code(http::error::bad_method).category()) {
    give_up(Refusal::bad_request("the request is not valid HTTP: " + error.message()));
  } else {
    close();
  }
}

/// Gives the request to the handler. Nothing closes a connection in this state, so the list of
/// connections keeps it alive.
void Connection::hand_over() {
  state_ = State::handling;
  exchange_.request.body = std::move(parser_->get().body());
  ++all_.load.queue_depth;
  is_handled_ = false;
  const auto let_go = [self = shared_from_this(), executor = socket_.get_executor()](Exchange*) {
    self->is_handled_ = true;
    try {
      asio::post(executor, [self] { self->on_handled(); });
    } catch (const std::bad_alloc&) {
      executor.context().stop();  // Wakes the listener, whose next round calls on_handled().
    }
  };
  all_.handler->handle({&exchange_, let_go});
}

/// Detects a client that has left. A half-closed client looks the same until it is sent something,
/// so it gets the "H" of "HTTP" early. A client that has really left answers that with a reset.
void Connection::watch_client() {
  const Peer peer = peer_of(socket_.native_handle());
  if (peer == Peer::gone) abandon();
  if (peer == Peer::finished_sending && written_ == 0 && send_byte(socket_.native_handle(), 'H'))
    written_ = 1;
}

void Connection::on_handled() {
  if (state_ != State::handling || !is_handled_) return;
  --all_.load.queue_depth;
  if (std::exchange(is_overdue_, false)) {
    exchange_.is_abandoned = false;
    exchange_.response = all_.handler->refuse(exchange_.request, overdue());
  }
  if (exchange_.is_abandoned) return close();
  state_ = State::reading;  // If anything below throws, tend() then tries again.
  if (!exchange_.response) return give_up(Refusal::out_of_memory());
  write(*std::exchange(exchange_.response, {}), parser_->keep_alive());
}

void Connection::give_up(const Refusal& refusal) {
  release(parser_->get().body());
  release(exchange_.request.body);
  write(all_.handler->refuse(exchange_.request, refusal), false);
}

/// Responds before the body is read. The connection is kept alive only if the client is sure to
/// send that body, and its length is known and within the limit.
void Connection::answer_early(Response response) {
  unread_bytes_ = parser_->content_length().value_or(0);
  write(std::move(response), parser_->keep_alive() && !parser_->chunked() && !awaits_permission() &&
                                 unread_bytes_ <= all_.settings.max_body);
}

void Connection::write(Response response, bool keep_alive) {
  all_.handler->finish(exchange_.request, response);
  keeps_alive_ = keep_alive && !all_.is_draining;
  head_out_ =
      head_of(response, parser_->is_header_done() && parser_->get().version() < 11, keeps_alive_);
  if (exchange_.request.method != "HEAD") body_out_ = std::move(response.body);
  state_ = State::writing;
  overdue_at_ = Clock::time_point::max();
  set_busy(false);
  parser_.reset();
  release(exchange_.request);
  exchange_.hold(body_out_.size());
  set_deadline(all_.settings.client_timeout);
  stalls_at_ = Clock::now() + 1s;
  on_written({}, 0);
}

void Connection::on_written(Code error, std::size_t bytes) {
  if (error) return close();
  written_ += bytes;
  note_progress(bytes);
  if (written_ < head_out_.size() + body_out_.size()) {
    const std::array rest{
        asio::buffer(head_out_) + written_,
        asio::buffer(body_out_) + (written_ - std::min(written_, head_out_.size()))};
    return socket_.async_write_some(rest, then(&Connection::on_written));
  }
  state_ = State::skipping;
  if (!keeps_alive_) {
    socket_.shutdown(Socket::shutdown_send, error);
    unread_bytes_ = std::numeric_limits<std::size_t>::max();
    set_deadline(linger_time);
  }
  written_ = 0;
  release(body_out_);
  exchange_.hold(0);
  const std::size_t at_hand = std::min(unread_bytes_, buffer_.size());
  buffer_.consume(at_hand);
  skip(error, at_hand);
}

void Connection::skip(Code error, std::size_t bytes) {
  if (error) return close();
  unread_bytes_ -= bytes;
  if (unread_bytes_ == 0) return await_request();
  static std::array<char, std::size_t{1} << 20U> nowhere;
  socket_.async_receive(asio::buffer(nowhere, unread_bytes_), discard_flags,
                        then(&Connection::skip));
}

}  // namespace infer::server
