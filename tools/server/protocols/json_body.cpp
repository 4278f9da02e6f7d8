#include "server/protocols/json_body.h"

#include <fmt/core.h>

#include "server/http/message.h"

namespace infer::server {
namespace {

using nlohmann::json;

/// A SAX handler that builds the tree, and enforces the limits as it goes.
class Builder {
 public:
  Builder(json& root, std::size_t max_values) : next_(&root), max_values_(max_values) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(json::binary_t& /*never in text*/) { return false; }
  bool start_array(std::size_t /*size*/) { return open(json::array()); }
  bool start_object(std::size_t /*size*/) { return open(json::object()); }
  bool end_array() { return close(); }
  bool end_object() { return close(); }

  bool key(std::string& name) {
    count(heavy);
    const auto [member, is_new] = open_.back()->emplace(name, nullptr);
    if (!is_new)
      throw Refusal::bad_request(fmt::format("the JSON has the key '{:.100}' twice", name));
    next_ = &*member;
    return true;
  }

  /// The library's message begins with its own code, and may end with megabytes of the input.
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const json::exception& error) {
    std::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);
    message = message.substr(0, std::min<std::size_t>(message.find("; last read"), 200));
    throw Refusal::bad_request(fmt::format("not valid JSON: {}", message));
  }

 private:
  /// An array, an object or a member costs several times what a number does.
  static constexpr std::size_t heavy = 4;

  void count(std::size_t values) {
    values_ += values;
    if (values_ > max_values_) {
      throw Refusal::too_large(fmt::format("the JSON is past the limit of {} values", max_values_));
    }
  }

  bool add(json value) {
    count(1);
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool open(json container) {
    constexpr std::size_t max_depth = 32;
    if (open_.size() == max_depth) {
      throw Refusal::bad_request(fmt::format("the JSON nests more than {} deep", max_depth));
    }
    count(heavy);
    add(std::move(container));
    open_.push_back(next_);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  json* next_;
  std::vector<json*> open_;
  std::size_t values_ = 0;
  std::size_t max_values_;
};

/// Empties the tree from its leaves up, since nlohmann's destructor allocates if there are
/// children.
// NOLINTNEXTLINE(bugprone-exception-escape): only a misused iterator throws.
void hollow_out(json& value) noexcept {
  if (!value.is_structured()) return;
  for (json& child : value) hollow_out(child);
  value.clear();
}

}  // namespace

/// Delegates to the default constructor, so that the destructor runs if parsing throws.
JsonBody::JsonBody(std::string_view text, std::size_t max_values) : JsonBody() {
  Builder builder(root, max_values);
  json::sax_parse(text, &builder);
}

JsonBody::~JsonBody() { hollow_out(root); }

}  // namespace infer::server
