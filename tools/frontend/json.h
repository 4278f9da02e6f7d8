#pragma once

#include <fmt/core.h>

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "infer/model.h"

namespace infer::cli {

/// A JSON value for output, held as one line of text. Unlike nlohmann's tree, it is freed without
/// an allocation, so a std::bad_alloc can unwind through it.
class Json {
 public:
  struct Member;

  Json() = default;  ///< null.
  Json(std::initializer_list<Member> members);
  static Json object() { return of_text("{}"); }
  static Json array() { return of_text("[]"); }

  /// `text` must be JSON, on one line.
  static Json of_text(std::string text);

  /// Writes the fewest digits that give the same double back. The constructor, in contrast, rounds
  /// to a float.
  static Json exact(double number);

  // NOLINTBEGIN(google-explicit-constructor): values stand for themselves in a list of members.
  template <std::integral T>
  Json(T value) : text_(fmt::format("{}", value)) {}
  template <std::floating_point T>
  Json(T number) : text_(float_text(static_cast<float>(number))) {}
  template <std::convertible_to<std::string_view> T>
  Json(const T& text) : text_(quoted(text)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename T>
  Json(const std::vector<T>& items) : text_("[]") {
    for (const T& item : items) push(item);
  }
  // NOLINTEND(google-explicit-constructor)

  /// Adds members to an object.
  void add(std::initializer_list<Member> members);
  /// Appends an item to an array.
  void push(const Json& item) { append("", item.text_); }

  [[nodiscard]] const std::string& text() const& { return text_; }
  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  static std::string float_text(float number);
  static std::string quoted(std::string_view text);
  void append(std::string_view label, std::string_view item);

  std::string text_ = "null";
};

struct Json::Member {
  std::string_view name;
  Json value;
};

/// Adds "device" and, after a fallback, "fallback_reason".
void add_placement(Json& json, const Placement& placement);

}  // namespace infer::cli
