#include "hub/client.h"

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/draft.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "hub/name.h"
#include "hub/settings.h"
#include "hub/transfer.h"

namespace infer::hub {
namespace {

namespace fs = std::filesystem;
using Seconds = std::chrono::duration<double>;

Identity identity_in(const Reply& reply) {
  // After a redirection, the ETag is the storage server's: it may look like a hash of the file
  // without being one. A weak ETag proves nothing.
  const std::string etag = reply.header("etag");
  const std::string named =
      !reply.linked_hash.empty() || reply.is_redirected ? reply.linked_hash : etag;
  if (is_hex(named, 64) || is_hex(named, 40)) return {named, named};
  return {"", etag.starts_with("W/") ? "" : etag};
}

/// A partly downloaded file. A second file beside it records which version the bytes belong to.
class Part {
 public:
  Part(const Remote& remote, const fs::path& file)
      : remote_(remote), file_(file), version_file_(file.string() + "-version") {
    if (fs::exists(file) && fs::exists(version_file_)) version_ = read_text_file(version_file_);
    if (!version_.empty()) size_ = fs::file_size(file);
  }

  [[nodiscard]] std::uintmax_t size() const { return size_; }
  [[nodiscard]] bool is_stale() const { return is_stale_; }

  /// The Receiver for transfer().
  bool take(const Reply& reply, std::string_view bytes) {
    if (!output_.is_open() && !open(reply)) return false;
    check_size(size_ += bytes.size());
    if (!(output_ << bytes << std::flush)) {
      const int error = errno;
      discard();
      fail(ErrorCode::io_error, "cannot write {}: {}", file_.string(),
           std::generic_category().message(error));
    }
    return true;
  }

  void discard() {
    fs::remove(file_);
    forget_version();
  }

  void forget_version() const { fs::remove(version_file_); }

 private:
  bool open(const Reply& reply) {
    const std::string version =
        remote_.sha256.empty() ? identity_in(reply).version : remote_.sha256;
    const bool is_rest = reply.status == 206;
    is_stale_ =
        is_rest && (version != version_ ||
                    !reply.header("content-range").starts_with(fmt::format("bytes {}-", size_)));
    if (is_stale_) return false;
    if (!is_rest) size_ = 0;
    check_size(size_ +
               std::min(to_count(reply.header("content-length")).value_or(0), SIZE_MAX / 2));
    output_.open(file_, std::ios::binary | (is_rest ? std::ios::app : std::ios::trunc));
    about(version_file_, [&] { replace_file(version_file_, {as_bytes(version)}); });
    return true;
  }

  void check_size(std::uintmax_t bytes) {
    if (bytes <= remote_.most_bytes) return;
    discard();
    fail(ErrorCode::limit_exceeded, "cannot download {}: it is past the limit of {} bytes",
         remote_.path, remote_.most_bytes);
  }

  const Remote& remote_;
  const fs::path file_;
  const fs::path version_file_;
  std::string version_;
  std::uintmax_t size_ = 0;
  bool is_stale_ = false;
  std::ofstream output_;
};

std::string cause_of(const Reply& reply) {
  if (!reply.fault.empty()) return reply.fault;
  const std::string code = reply.header("x-error-code");
  const bool is_denied = reply.status == 401 || reply.status == 403;
  return fmt::format(
      "the hub answers {}{}", reply.status,
      code == "RevisionNotFound" ? ": the repository has no such revision"
      : code == "GatedRepo"
          ? ": the model is gated. Accept its terms on its page at the hub, and then run 'hf auth "
            "login' or set HF_TOKEN"
      : code == "RepoNotFound" || is_denied
          ? ": there is no such repository, or it needs an HF_TOKEN that may read it"
          : "");
}

/// The wait that the hub asks for, or 0. The RateLimit header is on every reply, so it counts only
/// in a 429 reply that shows no requests left.
Seconds asked_wait(const Reply& reply) {
  if (reply.status != 429 && reply.status != 503) return {};
  Seconds asked = reply.retry_after;
  const std::string limit = reply.header("ratelimit");
  std::map<std::string_view, std::optional<std::size_t>> numbers;
  for (std::string_view rest = limit; reply.status == 429 && !rest.empty();) {
    std::string_view part = trimmed(take_until(rest, ';'));
    const std::string_view key = take_until(part, '=');
    numbers[key] = to_count(part);
  }
  return numbers["r"] == 0U ? std::max(asked, Seconds(numbers["t"].value_or(0))) : asked;
}

/// Decides whether to try again, and waits until then.
class Retries {
 public:
  Retries(const Remote& remote, const Listener& listener) : remote_(remote), listener_(listener) {}

  /// `has_advanced` is true if the request added bytes to those that earlier requests had left.
  void wait_after(const Reply& reply, bool has_advanced) {
    constexpr int most_failures = 4;  // In a row.
    constexpr int most_requests = 100;
    constexpr Seconds most_waited = std::chrono::minutes(10);
    const std::size_t status = reply.status;
    const std::string cause = cause_of(reply);
    const std::string message = fmt::format("cannot download {}: {}", remote_.path, cause);
    const bool may_pass = !reply.fault.empty() ? reply.may_pass
                                               : status == 206 || status == 408 || status == 416 ||
                                                     status == 429 || status >= 500;
    if (!may_pass) throw Error(ErrorCode::io_error, message);

    const Seconds asked = asked_wait(reply);
    failures_ = has_advanced ? 0 : failures_ + 1;
    const Seconds time =
        asked > Seconds(0) ? asked : Seconds((status == 429 ? 2 : 0.125) * (1 << failures_));
    waited_ += time;
    if (waited_ > most_waited)
      throw Unreachable(fmt::format("{}, and asks for a wait of {:g} s", message, time.count()));
    if (failures_ > (asked > Seconds(0) ? 2 * most_failures : most_failures) ||
        ++requests_ == most_requests)
      throw Unreachable(message);
    if (listener_.notice && time >= Seconds(1))
      listener_.notice(fmt::format("{}; trying again in {:g} s", cause, time.count()));
    for (const auto end = std::chrono::steady_clock::now() + time;
         std::chrono::steady_clock::now() < end;) {
      if (listener_.watch) listener_.watch();
      std::this_thread::sleep_for(Seconds(0.05));
    }
  }

 private:
  const Remote& remote_;
  const Listener& listener_;
  int failures_ = 0;
  int requests_ = 0;
  Seconds waited_{};
};

}  // namespace

std::optional<Identity> download(const Remote& remote, const fs::path& file,
                                 const Listener& listener) {
  std::uintmax_t furthest = 0;
  for (Retries retries(remote, listener);;) {
    Part part(remote, file);
    const Reply reply = transfer(endpoint() + "/" + remote.path, part.size(),
                                 std::bind_front(&Part::take, &part), listener);
    const bool is_answered = reply.fault.empty() && !part.is_stale();
    if (is_answered && (reply.status == 200 || reply.status == 206)) {
      part.forget_version();
      return identity_in(reply);
    }
    const std::string code = reply.header("x-error-code");
    if (is_answered && reply.status == 404 && (code.empty() || code == "EntryNotFound"))
      return std::nullopt;
    if (reply.status == 416 || part.is_stale()) part.discard();
    // An attempt that had to restart from byte 0 does not count as progress, even if it got
    // further, since the next attempt cannot resume it.
    const bool has_advanced = part.size() > furthest && (reply.status == 206 || furthest == 0);
    furthest = part.is_stale() ? 0 : std::max(furthest, part.size());
    retries.wait_after(reply, has_advanced && !part.is_stale());
  }
}

std::string version_of(const Remote& remote, const Listener& listener) {
  const auto stop = [](const Reply& /*reply*/, std::string_view /*bytes*/) { return false; };
  const Reply reply = transfer(endpoint() + "/" + remote.path, 0, stop, listener);
  return reply.status == 200 ? identity_in(reply).version : "";
}

}  // namespace infer::hub
