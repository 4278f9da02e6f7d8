#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace infer::server {

/// A request's JSON. Its destructor does not allocate, though destroying a copy of any part does.
class JsonBody {
 public:
  /// Throws a Refusal unless `text` is JSON of at most `max_values` values and 32 levels. A
  /// repeated key is refused too, since a proxy that checks the body might read the other value.
  JsonBody(std::string_view text, std::size_t max_values);
  JsonBody(const JsonBody&) = delete;
  JsonBody& operator=(const JsonBody&) = delete;
  ~JsonBody();

  nlohmann::json root;

 private:
  JsonBody() = default;
};

}  // namespace infer::server
