#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

namespace infer::server {

/// Writes JSON lines to standard error, on a thread of its own. If the reader stalls, lines are
/// dropped and counted, and requests never wait. Safe to call from many threads.
class Log {
 public:
  /// A value that is JSON already, on one line.
  struct JsonText {
    std::string_view text;
  };
  using Field =
      std::pair<std::string_view, std::variant<std::string_view, std::int64_t, double, JsonText>>;

  Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  /// Waits a moment for the last lines.
  ~Log();

  /// A field whose text is empty is left out.
  void write(std::string_view level, std::string_view event, const std::vector<Field>& fields);

  [[nodiscard]] std::uint64_t dropped_lines() const;

 private:
  struct Outbox;
  std::shared_ptr<Outbox> outbox_;
  std::thread writer_;
};

}  // namespace infer::server
