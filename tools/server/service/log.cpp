#include "server/service/log.h"

#include <fmt/chrono.h>

#include <condition_variable>
#include <mutex>

#include "base/os/environment.h"
#include "frontend/json.h"

namespace infer::server {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_waiting_bytes = std::size_t{1} << 20U;

std::string utc_now() {
  const auto now = std::chrono::system_clock::now();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                     now.time_since_epoch() / 1ms % 1000);
}

}  // namespace

struct Log::Outbox {
  std::mutex mutex;
  std::condition_variable changed;
  std::string waiting;
  std::uint64_t dropped = 0;
  bool is_closing = false;
  bool is_closed = false;

  void deliver() {
    std::string lines;
    std::unique_lock lock(mutex);
    while (!is_closing || !waiting.empty()) {
      changed.wait(lock, [&] { return is_closing || !waiting.empty(); });
      lines.swap(waiting);
      lock.unlock();
      write_to_standard_error(lines);
      lines.clear();
      std::this_thread::sleep_for(10ms);  // Under load, one wake-up then serves many lines.
      lock.lock();
    }
    is_closed = true;
    changed.notify_all();
  }
};

Log::Log() : outbox_(std::make_shared<Outbox>()), writer_(&Outbox::deliver, outbox_) {}

Log::~Log() {
  std::unique_lock lock(outbox_->mutex);
  outbox_->is_closing = true;
  outbox_->changed.notify_all();
  if (outbox_->changed.wait_for(lock, 2s, [&] { return outbox_->is_closed; })) {
    writer_.join();
  } else {
    writer_.detach();
  }
}

void Log::write(std::string_view level, std::string_view event, const std::vector<Field>& fields) {
  std::string line =
      fmt::format(R"({{"time":"{}","level":"{}","event":"{}")", utc_now(), level, event);
  const auto end = std::back_inserter(line);
  for (const auto& [name, value] : fields) {
    if (const auto* count = std::get_if<std::int64_t>(&value)) {
      fmt::format_to(end, R"(,"{}":{})", name, *count);
    } else if (const auto* number = std::get_if<double>(&value)) {
      fmt::format_to(end, R"(,"{}":{:.3f})", name, *number);
    } else if (const auto* json = std::get_if<JsonText>(&value)) {
      fmt::format_to(end, R"(,"{}":{})", name, json->text);
    } else if (const auto text = std::get<std::string_view>(value); !text.empty()) {
      fmt::format_to(end, R"(,"{}":{})", name, cli::Json(text).text());
    }
  }
  line += "}\n";

  const std::scoped_lock lock(outbox_->mutex);
  if (outbox_->waiting.size() > max_waiting_bytes) {
    ++outbox_->dropped;
    return;
  }
  if (outbox_->waiting.empty()) outbox_->changed.notify_all();
  outbox_->waiting += line;
}

std::uint64_t Log::dropped_lines() const {
  const std::scoped_lock lock(outbox_->mutex);
  return outbox_->dropped;
}

}  // namespace infer::server
