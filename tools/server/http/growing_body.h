#pragma once

#include <algorithm>
#include <boost/asio/buffer.hpp>
#include <boost/optional.hpp>
#include <boost/system/error_code.hpp>
#include <string>

namespace infer::server {

/// A Beast body that grows as bytes arrive. Beast's own string body would reserve the whole length
/// that a client announces.
struct GrowingBody {
  using value_type = std::string;

  class reader {  // NOLINT(readability-identifier-naming): Beast looks for this name.
   public:
    template <typename Header>
    reader(Header& /*header*/, std::string& body) : body_(body) {}

    void init(const boost::optional<std::uint64_t>& length, boost::system::error_code& error) {
      announced_ = length.value_or(0);
      error = {};
    }

    std::size_t put(boost::asio::const_buffer bytes, boost::system::error_code& error) {
      const std::size_t size = body_.size() + bytes.size();
      if (size > body_.capacity()) body_.reserve(std::min(announced_, 64 * size));
      body_.append(static_cast<const char*>(bytes.data()), bytes.size());
      error = {};
      return bytes.size();
    }

    static void finish(boost::system::error_code& error) { error = {}; }

   private:
    std::string& body_;
    std::size_t announced_ = 0;
  };
};

}  // namespace infer::server
