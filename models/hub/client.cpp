#include "hub/client.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/error.h"
#include "base/library.h"
#include "base/storage.h"
#include "base/text.h"
#include "hub/name.h"

namespace infer::hub {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// With all that it needs, it takes longer to load than a stored model does.
struct Libcurl {
  SharedLibrary file{INFER_CURL_LIBRARY};
  INFER_IMPORT(curl_easy_cleanup);
  INFER_IMPORT(curl_easy_getinfo);
  INFER_IMPORT(curl_easy_init);
  INFER_IMPORT(curl_easy_perform);
  INFER_IMPORT(curl_easy_setopt);
  INFER_IMPORT(curl_easy_strerror);
};

const Libcurl& libcurl() {
  static const Libcurl library;
  return library;
}

std::string endpoint() {
  const std::string given = environment("HF_ENDPOINT");
  return given.empty() ? "https://huggingface.co"
                       : given.substr(0, given.find_last_not_of('/') + 1);
}

/// One request, with its redirections.
class Transfer {
 public:
  Transfer(const std::string& url, std::filesystem::path file, const Listener& listener)
      : file_(std::move(file)), listener_(listener) {
    if (!handle_) throw std::bad_alloc();
    std::error_code missing;
    if (const auto size = std::filesystem::file_size(file_, missing); !missing) start_ = size;
    if (start_ > 0) set(CURLOPT_RANGE, fmt::format("{}-", start_).c_str());
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_USERAGENT, fmt::format("infer/{}", version()).c_str());
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_CONNECTTIMEOUT, 30L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 300L);  // A mirror may be silent while it fetches.
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    // libcurl keeps a token from any other host to which it is sent on.
    if (const std::string token(trimmed(environment("HF_TOKEN"))); !token.empty()) {
      if (percent_encoded(token, "-._~+/=") != token)
        fail(ErrorCode::bad_argument, "HF_TOKEN holds more than a token");
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, token.c_str());
    }
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
      if (const std::string bundle = environment(variable); !bundle.empty())
        set(CURLOPT_CAINFO, bundle.c_str());
    }
    set(CURLOPT_HEADERFUNCTION, on_bytes<&Transfer::take_header>);
    set(CURLOPT_WRITEFUNCTION, on_bytes<&Transfer::take_body>);
    set(CURLOPT_XFERINFOFUNCTION, on_progress);
    set(CURLOPT_NOPROGRESS, 0L);
    for (const CURLoption data : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA})
      set(data, this);
  }

  CURLcode run() {
    const CURLcode code = libcurl().curl_easy_perform(handle_.get());
    if (drawn_ != Clock::time_point{}) std::fputs("\r\x1b[K", stderr);
    if (failure_) std::rethrow_exception(failure_);
    if (output_.is_open()) output_.close();
    check_output();
    return code;
  }

  /// 0 unless the hub has named a time.
  [[nodiscard]] Seconds asked_wait() const {
    curl_off_t retry_after = 0;
    libcurl().curl_easy_getinfo(handle_.get(), CURLINFO_RETRY_AFTER, &retry_after);
    return Seconds(
        std::max<double>(static_cast<double>(retry_after), static_cast<double>(rate_limit_ends_)));
  }

  /// Whether the file is longer than it was.
  [[nodiscard]] bool has_advanced() const { return received_ > (status == 206 ? 0 : start_); }

  std::size_t status = 0;
  std::string hash;

 private:
  template <typename T>
  void set(CURLoption option, T value) {
    libcurl().curl_easy_setopt(handle_.get(), option, value);
  }

  /// No exception may pass through libcurl.
  bool attempt(const std::function<void()>& body) noexcept {
    try {
      body();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  template <void (Transfer::*take)(std::string_view)>
  static std::size_t on_bytes(const char* bytes, std::size_t /*size*/, std::size_t count,
                              void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    return transfer.attempt([&] { (transfer.*take)({bytes, count}); }) ? count : 0;
  }

  static int on_progress(void* self, curl_off_t total, curl_off_t /*done*/, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    auto& transfer = *static_cast<Transfer*>(self);
    return transfer.attempt([&] { transfer.show_progress(static_cast<double>(total)); }) ? 0 : 1;
  }

  void check_output() const {
    if (!output_)
      fail(ErrorCode::io_error, "cannot write {}: {}", file_.native(),
           std::generic_category().message(errno));
  }

  void take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      is_redirected_ = is_redirected_ || status / 100 == 3;
      take_until(line, ' ');
      status = to_count(line.substr(0, 3)).value_or(0);
      if (status == 200 || status == 206)
        output_.open(file_, status == 206 ? std::ios::app : std::ios::trunc);
      return check_output();
    }
    const std::string name = lower_case(take_until(line, ':'));
    std::string value(trimmed(line));
    std::erase(value, '"');
    // A store's own ETag may look like a hash of the file, and be none.
    const bool names_hash = name == "x-linked-etag" || (name == "etag" && !is_redirected_ &&
                                                        status / 100 == 2 && hash.empty());
    if (names_hash && (is_hex(value, 64) || is_hex(value, 40))) hash = value;
    for (std::string_view rest = value; name == "ratelimit" && !rest.empty();) {
      const std::string_view part = trimmed(take_until(rest, ';'));
      if (part.starts_with("t=")) rate_limit_ends_ = to_count(part.substr(2)).value_or(0);
    }
  }

  void take_body(std::string_view bytes) {
    if (!output_.is_open()) return;
    output_ << bytes << std::flush;
    received_ += bytes.size();
    check_output();
  }

  void show_progress(double total) {
    if (listener_.watch) listener_.watch();
    if (!listener_.shows_progress || total < 1e6 || Clock::now() - drawn_ < Seconds(0.1) ||
        isatty(STDERR_FILENO) == 0)
      return;
    drawn_ = Clock::now();
    const double before = status == 206 ? static_cast<double>(start_) : 0;
    const double done = before + static_cast<double>(received_);
    fmt::print(stderr, "\r{:3.0f}%  {:.1f} of {:.1f} MB\x1b[K", 100 * done / (before + total),
               done / 1e6, (before + total) / 1e6);
  }

  const std::filesystem::path file_;
  const Listener& listener_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{libcurl().curl_easy_init(),
                                                 libcurl().curl_easy_cleanup};
  std::ofstream output_;
  std::uintmax_t start_ = 0;
  std::uintmax_t received_ = 0;
  std::size_t rate_limit_ends_ = 0;
  bool is_redirected_ = false;
  Clock::time_point drawn_;
  std::exception_ptr failure_;
};

bool may_pass(CURLcode code, std::size_t status) {
  constexpr std::array passing{
      CURLE_COULDNT_CONNECT, CURLE_GOT_NOTHING,        CURLE_HTTP2,
      CURLE_HTTP2_STREAM,    CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE,
      CURLE_RECV_ERROR,      CURLE_SEND_ERROR,         CURLE_SSL_CONNECT_ERROR};
  return code != CURLE_OK ? std::ranges::count(passing, code) > 0
                          : status == 408 || status == 416 || status == 429 || status >= 500;
}

void wait(Seconds time, const Listener& listener) {
  for (const auto start = Clock::now(); Clock::now() - start < time;) {
    if (listener.watch) listener.watch();
    std::this_thread::sleep_for(Seconds(0.05));
  }
}

}  // namespace

bool is_offline() {
  const std::string value = lower_case(environment("HF_HUB_OFFLINE"));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::optional<std::string> download(const std::string& path, const std::filesystem::path& file,
                                    const Listener& listener) {
  constexpr int most_failures = 4;  // In a row, without a byte gained.
  constexpr int most_waits = 10;
  if (is_offline()) fail(ErrorCode::io_error, "it is not stored, and HF_HUB_OFFLINE is set");
  for (int failures = 0, waits = 0;;) {
    Transfer transfer(endpoint() + "/" + path, file, listener);
    const CURLcode code = transfer.run();
    const std::size_t status = transfer.status;
    if (code == CURLE_OK && (status == 200 || status == 206)) return transfer.hash;
    if (code == CURLE_OK && status == 404) return std::nullopt;
    if (status == 416) std::filesystem::remove(file);

    std::string cause = code != CURLE_OK ? libcurl().curl_easy_strerror(code)
                                         : fmt::format("the hub answers {}", status);
    if (status == 401 || status == 403)
      cause += ": there is no such repository, or it needs an HF_TOKEN that may read it";
    const Seconds asked = status == 429 || status == 503 ? transfer.asked_wait() : Seconds(0);
    failures = transfer.has_advanced() || asked > Seconds(0) ? 0 : failures + 1;
    if (!may_pass(code, status) || failures > most_failures ||
        (asked > Seconds(0) && ++waits > most_waits)) {
      fail(ErrorCode::io_error, "cannot download {}: {}", path, cause);
    }
    const Seconds time =
        asked > Seconds(0) ? asked : Seconds((status == 429 ? 2 : 0.125) * (1 << failures));
    if (listener.notice && time >= Seconds(1))
      listener.notice(fmt::format("{}; trying again in {:g} s", cause, time.count()));
    wait(time, listener);
  }
}

}  // namespace infer::hub
