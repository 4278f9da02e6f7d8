#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace infer::server {

/// A request's JSON. It is freed without an allocation, which a copy of any part is not.
class JsonBody {
 public:
  /// Throws a Refusal unless `text` is JSON of at most `max_values` values, nested to a fair depth,
  /// with no key twice in an object: a proxy that checks it may heed the other one.
  JsonBody(std::string_view text, std::size_t max_values);
  JsonBody(const JsonBody&) = delete;
  JsonBody& operator=(const JsonBody&) = delete;
  ~JsonBody();

  nlohmann::json root;

 private:
  JsonBody() = default;
};

}  // namespace infer::server
