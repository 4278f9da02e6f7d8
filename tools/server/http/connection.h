// One client's connection. Only this folder includes Asio and Beast, which are slow to compile.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <list>

#include "server/http/growing_body.h"
#include "server/http/server.h"

namespace infer::server {

using Executor = boost::asio::io_context::executor_type;
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor>;

class Connection;

/// All connections, and what they share. Only the network's thread uses it.
struct Connections {
  using List = std::list<std::shared_ptr<Connection>>;

  const HttpSettings settings;
  const std::size_t most;
  Buffers buffers{settings.max_buffered};
  Handler* handler = nullptr;
  /// Ordered by last progress: the connection that has been still for longest is first.
  List open{};
  std::size_t busy = 0;  ///< The connections that may send a body and have no response yet.
  Load load{};
  bool is_draining = false;

  /// Closes the first connection in `open` that passes `test`. Returns false if there is none.
  bool shed_one(bool (Connection::*test)() const);
};

/// Serves one request at a time: wait, read the head, read the body, await the handler, write. Each
/// state has a deadline and exactly one pending operation, except while the connection awaits the
/// handler or waits for room.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Connections& all, Socket socket);

  void start(Connections::List::iterator place);

  /// Enforces the deadlines, and may close the connection. The listener calls this several times a
  /// second. `has_operation` says whether an asynchronous operation is pending.
  void tend(Clock::time_point now, bool has_operation);

  void hurry_if_idle();
  void abandon() { exchange_.is_abandoned = true; }
  void close() noexcept;

  /// Whether a whole request has yet to be answered.
  [[nodiscard]] bool owes_response() const;
  /// Idle, or too slow to finish within the time-out.
  [[nodiscard]] bool is_stalled() const;
  [[nodiscard]] bool is_patient() const { return overdue_at_ != Clock::time_point::max(); }
  /// Stalled, and old enough that its request should have arrived.
  [[nodiscard]] bool is_stale() const { return is_stalled() && stalls_at_ <= Clock::now(); }
  [[nodiscard]] bool is_stalled_upload() const { return is_busy_ && is_stalled(); }

 private:
  enum class State { idle, reading, waiting, handling, writing, skipping, closed };
  using Code = boost::system::error_code;
  using Step = void (Connection::*)(Code, std::size_t);
  struct Continuation;

  Continuation then(Step step);
  void set_deadline(Clock::duration time) { deadline_ = Clock::now() + time; }
  void set_busy(bool is_busy) noexcept;
  void note_progress(std::size_t bytes);

  void await_request();
  void on_first_bytes(Code error, std::size_t bytes);
  void on_head(Code error, std::size_t bytes);
  [[nodiscard]] bool has_seat() const;
  void wait_for_room();
  void read_body();
  [[nodiscard]] bool awaits_permission() const;
  std::optional<Refusal> make_room(std::size_t body_bytes);
  bool find_room(std::size_t body_bytes);
  void drop_body();
  void stop_reading(const Refusal& refusal);
  void on_body(Code error, std::size_t bytes);
  void on_read_error(Code error);

  void hand_over();
  void watch_client();
  void on_handled();

  void give_up(const Refusal& refusal);
  void answer_early(Response response);
  void write(Response response, bool keep_alive);
  void on_written(Code error, std::size_t bytes);
  void skip(Code error, std::size_t bytes);

  Connections& all_;
  Connections::List::iterator place_;
  Socket socket_;
  State state_ = State::idle;
  bool is_busy_ = false;
  Clock::time_point deadline_;
  Clock::time_point stalls_at_;
  // When a patient request is refused. See Handler::patience().
  Clock::time_point overdue_at_ = Clock::time_point::max();
  bool is_overdue_ = false;

  boost::beast::flat_buffer buffer_;
  std::optional<boost::beast::http::request_parser<GrowingBody>> parser_;
  std::optional<Refusal> interruption_;
  std::size_t unread_bytes_ = 0;
  std::size_t received_ = 0;
  // The buffer bytes reserved for a patient request, which is never dropped for a smaller upload.
  std::size_t reserved_ = 0;

  Exchange exchange_;
  std::atomic<bool> is_handled_ = false;

  std::string head_out_;
  std::string body_out_;
  std::size_t written_ = 0;
  bool keeps_alive_ = false;
};

}  // namespace infer::server
