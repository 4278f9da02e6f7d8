#include "hub/transfer.h"

#include <curl/curl.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/environment.h"
#include "base/os/library.h"
#include "base/text.h"
#include "hub/settings.h"

namespace infer::hub {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// libcurl is loaded on first use: with its dependencies, it takes longer to load than a stored
/// model does.
struct Libcurl {
  SharedLibrary file = SharedLibrary::of_system(INFER_CURL_LIBRARY);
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

bool may_pass(CURLcode code) {
  constexpr std::array passing{CURLE_COULDNT_CONNECT,
                               CURLE_COULDNT_RESOLVE_HOST,
                               CURLE_COULDNT_RESOLVE_PROXY,
                               CURLE_GOT_NOTHING,
                               CURLE_HTTP2,
                               CURLE_HTTP2_STREAM,
                               CURLE_OPERATION_TIMEDOUT,
                               CURLE_PARTIAL_FILE,
                               CURLE_RECV_ERROR,
                               CURLE_SEND_ERROR,
                               CURLE_SSL_CONNECT_ERROR};
  return std::ranges::count(passing, code) > 0;
}

/// One request, with its redirections.
class Transfer {
 public:
  Transfer(const std::string& url, std::uintmax_t start, const Receiver& receive,
           const Listener& listener)
      : start_(start), receive_(receive), listener_(listener) {
    if (!handle_) throw std::bad_alloc();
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
    // libcurl does not send a bearer token to another host after a redirection.
    if (const std::string bearer = token(); !bearer.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, bearer.c_str());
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

  Reply run() && {
    const CURLcode code = libcurl().curl_easy_perform(handle_.get());
    if (reported_ != Clock::time_point{}) listener_.progress(0, 0);
    if (failure_) std::rethrow_exception(failure_);
    if (code == CURLE_OK && received_ == 0) take_body("");
    curl_off_t retry_after = 0;
    libcurl().curl_easy_getinfo(handle_.get(), CURLINFO_RETRY_AFTER, &retry_after);
    reply_.retry_after = std::chrono::seconds(retry_after);
    if (code != CURLE_OK && !has_stopped_) {
      reply_.fault = libcurl().curl_easy_strerror(code);
      reply_.may_pass = may_pass(code);
    }
    return std::move(reply_);
  }

 private:
  template <typename T>
  void set(CURLoption option, T value) {
    libcurl().curl_easy_setopt(handle_.get(), option, value);
  }

  /// Calls `body` and keeps any exception for later, since none may pass through libcurl. Returns
  /// whether the transfer should go on.
  bool attempt(const std::function<void()>& body) noexcept {
    try {
      body();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_ && !has_stopped_;
  }

  template <void (Transfer::*take)(std::string_view)>
  static std::size_t on_bytes(const char* bytes, std::size_t /*size*/, std::size_t count,
                              void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    return transfer.attempt([&] { (transfer.*take)({bytes, count}); }) ? count : 0;
  }

  static int on_progress(void* self, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    auto& transfer = *static_cast<Transfer*>(self);
    return transfer.attempt([&] { transfer.watch(done, total); }) ? 0 : 1;
  }

  void take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      reply_.is_redirected = reply_.is_redirected || reply_.status / 100 == 3;
      reply_.headers.clear();
      take_until(line, ' ');
      reply_.status = to_count(line.substr(0, 3)).value_or(0);
      return;
    }
    const std::string name = lower_case(take_until(line, ':'));
    reply_.headers[name] = trimmed(line);
    if (name == "x-linked-etag") reply_.linked_hash = reply_.header(name);
  }

  /// Stops at the body of an error reply, which is of no use and may have no end.
  void take_body(std::string_view bytes) {
    has_stopped_ = (reply_.status != 200 && reply_.status != 206) || !receive_(reply_, bytes);
    received_ += bytes.size();
  }

  void watch(curl_off_t arrived, curl_off_t total) {
    constexpr curl_off_t longest_redirection = 1 << 20;
    has_stopped_ = has_stopped_ || (reply_.status / 100 == 3 && arrived > longest_redirection);
    if (listener_.watch) listener_.watch();
    if (!listener_.progress || total <= 0 || Clock::now() - reported_ < Seconds(0.1)) return;
    reported_ = Clock::now();
    const std::uintmax_t before = reply_.status == 206 ? start_ : 0;
    listener_.progress(before + received_, before + total);
  }

  const std::uintmax_t start_;
  const Receiver& receive_;
  const Listener& listener_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{libcurl().curl_easy_init(),
                                                 libcurl().curl_easy_cleanup};
  Reply reply_;
  std::uintmax_t received_ = 0;
  bool has_stopped_ = false;  // This class ended the transfer on purpose.
  Clock::time_point reported_;
  std::exception_ptr failure_;
};

}  // namespace

std::string Reply::header(const std::string& name) const {
  std::string value = headers.contains(name) ? headers.at(name) : "";
  std::erase(value, '"');
  return value;
}

Reply transfer(const std::string& url, std::uintmax_t start, const Receiver& receive,
               const Listener& listener) {
  return Transfer(url, start, receive, listener).run();
}

}  // namespace infer::hub
