// The types of options. Each function binds a member, which must outlive the result.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "options/names.h"

namespace infer::options {

/// The type of an option's value, and the function that stores it in the bound member.
struct Value {
  /// For front ends that take typed values and not only text, such as Python.
  enum class Type { toggle, integer, real, text, choice, path, texts, paths, sides, triple };

  Type type;
  std::string placeholder;  ///< Such as "SIZE" or "rgb|bgr".
  /// Parses and stores a value, or appends one item to a list. Throws bad_argument with a message
  /// that is worded to follow the option's name, as in "must be a number".
  std::function<void(std::string_view)> set;
  std::string by_default{};  ///< The member's value when it was bound, for the help. May be empty.
  char separator = '\0';     ///< Between the items of a list that is given as one text.

  /// Parses the whole text of a flag: splits a list at `separator`, and calls `set` for each item.
  void parse(std::string_view text) const;

  /// Names the default in the help, for an optional member whose default is applied later.
  [[nodiscard]] Value defaulting_to(std::string text) &&;

  /// Refuses an empty text. An unset shell variable gives one, and it would silently mean the
  /// default.
  [[nodiscard]] Value never_empty() &&;
};

Value toggle(bool& target);
Value text(std::string& target, std::string placeholder);
Value path(std::filesystem::path& target, std::string placeholder);
Value texts(std::vector<std::string>& target, std::string placeholder, char separator = '\0');
Value paths(std::vector<std::filesystem::path>& target, std::string placeholder, char separator);

/// A number, or one with a unit, as in "500MB" or "1.5GiB".
Value bytes(std::size_t& target);
/// A duration of up to a day.
Value seconds(std::chrono::milliseconds& target, double least);
Value sides(std::optional<Preprocessing::Size>& target);
Value triple(std::optional<std::array<double, 3>>& target);

// What the templates below are made of.
Value integer(std::function<void(std::int64_t)> store, std::int64_t least, std::int64_t most);
Value real(std::function<void(double)> store, double least, double most);
Value choice(std::function<void(std::size_t)> store, Names names);
std::string number_text(double number);

template <typename T>
struct Unwrapped {
  using Type = T;
};
template <typename T>
struct Unwrapped<std::optional<T>> {
  using Type = T;
};

template <typename Target, typename T = typename Unwrapped<Target>::Type>
Value count(Target& target, std::int64_t least = std::numeric_limits<T>::min(),
            std::int64_t most = std::min<std::uint64_t>(std::numeric_limits<T>::max(), INT64_MAX)) {
  Value value = integer([&](std::int64_t given) { target = static_cast<T>(given); }, least, most);
  if (const std::optional<T> held = target) value.by_default = std::to_string(*held);
  return value;
}

template <typename Target, typename T = typename Unwrapped<Target>::Type>
Value number(Target& target, double least = std::numeric_limits<double>::lowest(),
             double most = std::numeric_limits<double>::max()) {
  Value value = real([&](double given) { target = static_cast<T>(given); }, least, most);
  if (const std::optional<T> held = target) value.by_default = number_text(*held);
  return value;
}

/// A choice among the enumerators from `first` on.
template <typename Target, typename Enum = typename Unwrapped<Target>::Type>
Value one_of(Target& target, Enum first = {}) {
  const auto skipped = static_cast<std::size_t>(first);
  const auto store = [&, skipped](std::size_t i) { target = static_cast<Enum>(skipped + i); };
  Value value = choice(store, names(first).subspan(skipped));
  if (const std::optional<Enum> held = target) value.by_default = name_of(*held);
  return value;
}

}  // namespace infer::options
