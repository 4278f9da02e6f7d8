#include "server/http/inflate.h"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "base/text.h"

namespace infer::server {
namespace {

std::string inflated(Exchange& exchange, std::size_t limit) {
  const std::string_view packed = exchange.request.body;
  z_stream stream{};
  constexpr int gzip_or_zlib = MAX_WBITS + 32;
  if (inflateInit2(&stream, gzip_or_zlib) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());

  std::string plain;
  std::array<char, std::size_t{64} << 10U> chunk{};
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) {
      throw Refusal::bad_request(fmt::format("the body cannot be decompressed: {}",
                                             stream.msg != nullptr ? stream.msg : "it ends early"));
    }
    const std::size_t count = chunk.size() - stream.avail_out;
    if (plain.size() + count > limit) {
      throw Refusal::too_large(
          fmt::format("decompressed, the body is past the limit of {} bytes", limit));
    }
    if (const std::size_t size = plain.size() + count; packed.size() + size > exchange.held()) {
      if (!exchange.has_room_for(size)) throw Refusal::full_buffers();
      exchange.hold(packed.size() + size);
    }
    plain.append(chunk.data(), count);
    if (status == Z_STREAM_END) {
      if (stream.avail_in == 0) return plain;
      inflateReset(&stream);  // A gzip file may have several members.
    }
  }
}

}  // namespace

std::string_view plain_body(Exchange& exchange, std::size_t limit, std::string& storage) {
  const Request& request = exchange.request;
  const std::string encoding = lower_case(request.header("content-encoding"));
  if (encoding.empty() || encoding == "identity") return request.body;
  if (encoding != "gzip" && encoding != "x-gzip" && encoding != "deflate") {
    throw Refusal(415, "bad_request", "the Content-Encoding must be gzip or deflate");
  }
  storage = inflated(exchange, limit);
  exchange.hold(request.body.size() + storage.size());  // More may have been reserved.
  return storage;
}

}  // namespace infer::server
