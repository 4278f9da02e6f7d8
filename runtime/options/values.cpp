#include "options/values.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace infer::options {
namespace {

using Type = Value::Type;

[[noreturn]] void reject(std::string_view wanted, std::string_view given) {
  fail(ErrorCode::bad_argument, "must be {}, not '{}'", wanted, given);
}

/// Always decimal, so "010" is ten.
template <typename Number>
std::optional<Number> read(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Reads `count` numbers, or one number that stands for all of them.
template <typename Number, std::size_t count>
std::array<Number, count> read_each(std::string_view text, char separator, const char* wanted) {
  const std::size_t given = std::ranges::count(text, separator) + 1;
  std::array<Number, count> numbers{};
  std::string_view rest = text;
  for (Number& place : numbers) {
    const auto number = read<Number>(given == 1 ? text : take_until(rest, separator));
    if (!number || (given != 1 && given != count)) reject(wanted, text);
    place = *number;
  }
  return numbers;
}

/// Among units with the same factor, bytes_text() prints the last.
constexpr std::pair<std::string_view, double> units[] = {
    {"B", 1},        {"", 1},       {"KB", 1e3},     {"K", 0x1p10}, {"KiB", 0x1p10},
    {"MB", 1e6},     {"M", 0x1p20}, {"MiB", 0x1p20}, {"GB", 1e9},   {"G", 0x1p30},
    {"GiB", 0x1p30}, {"TB", 1e12},  {"TiB", 0x1p40}};

constexpr double most_bytes = 0x1p62;

std::string bytes_text(double count) {
  std::string text;
  for (const auto& [name, factor] : units) {
    if (count < most_bytes && std::fmod(count, factor) == 0) {
      text = fmt::format("{:.0f}{}", count / factor, name);
    }
  }
  return text;
}

}  // namespace

void Value::parse(std::string_view text) const {
  if (separator == '\0' || text.find_first_not_of(separator) == std::string_view::npos) {
    return set(type == Type::paths ? "" : text);
  }
  while (!text.empty()) {
    if (const std::string_view item = take_until(text, separator); !item.empty()) set(item);
  }
}

Value Value::defaulting_to(std::string text) && {
  by_default = std::move(text);
  return std::move(*this);
}

Value Value::never_empty() && {
  set = [store = set](std::string_view text) {
    if (text.empty()) fail(ErrorCode::bad_argument, "is empty");
    store(text);
  };
  return std::move(*this);
}

Value toggle(bool& target) {
  return {Type::toggle, "", [&](std::string_view given) {
            const std::string word = lower_case(given);
            const auto is_any = [&](std::initializer_list<std::string_view> words) {
              return std::ranges::count(words, word) > 0;
            };
            target = is_any({"true", "1", "yes", "on"});
            if (!target && !is_any({"false", "0", "no", "off"})) reject("true or false", given);
          }};
}

Value text(std::string& target, std::string placeholder) {
  return {Type::text, std::move(placeholder), [&](std::string_view given) { target = given; },
          target};
}

Value path(std::filesystem::path& target, std::string placeholder) {
  return {Type::path, std::move(placeholder), [&](std::string_view given) { target = given; }};
}

Value texts(std::vector<std::string>& target, std::string placeholder, char separator) {
  const auto add = [&](std::string_view item) { target.emplace_back(item); };
  return {Type::texts, std::move(placeholder), add, "", separator};
}

Value paths(std::vector<std::filesystem::path>& target, std::string placeholder, char separator) {
  const auto add = [&](std::string_view item) {
    if (!item.empty()) target.emplace_back(item);
  };
  return {Type::paths, std::move(placeholder), add, "", separator};
}

Value bytes(std::size_t& target) {
  const auto set = [&](std::string_view given) {
    const std::size_t digits = std::min(given.find_first_not_of("0123456789."), given.size());
    const auto number = read<double>(given.substr(0, digits));
    const auto* unit = std::ranges::find(units, lower_case(trimmed(given.substr(digits))),
                                         [](const auto& each) { return lower_case(each.first); });
    if (!number || unit == std::end(units)) reject("a size such as 0, 256MiB or 1.5GiB", given);
    target = static_cast<std::size_t>(std::min(*number * unit->second, most_bytes));
  };
  return {Type::integer, "SIZE", set, bytes_text(static_cast<double>(target))};
}

Value seconds(std::chrono::milliseconds& target, double least) {
  const auto store = [&](double given) {
    target = std::chrono::milliseconds(std::llround(given * 1e3));
  };
  Value value = real(store, least, 86400);
  value.placeholder = "SECONDS";
  value.by_default = number_text(std::chrono::duration<double>(target).count());
  return value;
}

Value sides(std::optional<Preprocessing::Size>& target) {
  return {Type::sides, "N|HxW", [&](std::string_view given) {
            const auto both = read_each<int, 2>(given, 'x', "a size such as 224 or 240x320");
            target = {both[0], both[1]};
          }};
}

Value triple(std::optional<std::array<double, 3>>& target) {
  return {Type::triple, "X|A,B,C", [&](std::string_view given) {
            target = read_each<double, 3>(given, ',', "one number or three, as in 0.5,0.4,0.3");
          }};
}

Value integer(std::function<void(std::int64_t)> store, std::int64_t least, std::int64_t most) {
  return {Type::integer, "N", [=, store = std::move(store)](std::string_view given) {
            const auto number = read<std::int64_t>(given);
            if (!number) reject("a whole number", given);
            if (*number < least || *number > most) {
              reject(fmt::format("from {} to {}", least, most), given);
            }
            store(*number);
          }};
}

Value real(std::function<void(double)> store, double least, double most) {
  return {Type::real, "X", [=, store = std::move(store)](std::string_view given) {
            const auto number = read<double>(given);
            if (number && *number >= least && *number <= most) return store(*number);
            const bool is_bounded = most < std::numeric_limits<double>::max();
            reject(is_bounded ? fmt::format("from {} to {}", least, most) : "a number", given);
          }};
}

Value choice(std::function<void(std::size_t)> store, Names names) {
  return {Type::choice, fmt::format("{}", fmt::join(names, "|")),
          [=, store = std::move(store)](std::string_view given) {
            const auto found = std::ranges::find(names, given);
            if (found == names.end()) {
              reject(fmt::format("one of {}", fmt::join(names, ", ")), given);
            }
            store(found - names.begin());
          }};
}

std::string number_text(double number) { return fmt::format("{:g}", number); }

}  // namespace infer::options
