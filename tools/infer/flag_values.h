// Flags whose values CLI11 cannot read by itself. Inline, since CLI11 is slow to compile twice.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "infer/classifier.h"

namespace infer::cli {

inline CLI::Validator at_least(int least) { return CLI::Range(least, 1'000'000).description(""); }

template <typename Choice, typename Target>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Target& target,
                        const std::map<std::string, Choice>& names, const std::string& help) {
  std::string list;
  for (const auto& [name, choice] : names) list += (list.empty() ? "" : "|") + name;
  const auto set = [=, &target](const std::string& name) {
    if (!names.contains(name)) throw CLI::ValidationError(flag, name + " is not one of " + list);
    target = names.at(name);
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name(list);
}

inline void add_size(CLI::App& app, const std::string& flag,
                     std::optional<Preprocessing::Size>& target, const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    const std::vector<std::string> sides = CLI::detail::split(text, 'x');
    Preprocessing::Size size;
    if (sides.size() > 2 || text.ends_with('x') ||
        !CLI::detail::lexical_cast(sides.front(), size.height) ||
        !CLI::detail::lexical_cast(sides.back(), size.width)) {
      throw CLI::ValidationError(flag, text + " is not a size such as 224 or 240x320");
    }
    target = size;
  };
  app.add_option_function<std::string>(flag, set, help)->type_name("N|HxW");
}

inline void add_triple(CLI::App& app, const std::string& flag,
                       std::optional<std::array<double, 3>>& target, const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    const std::vector<std::string> parts = CLI::detail::split(text, ',');
    target.emplace();
    for (std::size_t c = 0; c < 3; ++c) {
      if ((parts.size() != 1 && parts.size() != 3) ||
          !CLI::detail::lexical_cast(CLI::detail::trim_copy(parts[c % parts.size()]),
                                     (*target)[c])) {
        throw CLI::ValidationError(flag,
                                   text + " is neither one number nor three, as in 0.5,0.4,0.3");
      }
    }
  };
  app.add_option_function<std::string>(flag, set, help)->type_name("X|A,B,C");
}

/// CLI11 would read "-1" as the largest unsigned number, and "010" as 8.
template <typename Count>
CLI::Option* add_count(CLI::App& app, const std::string& flag, Count& target, const char* variable,
                       const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, target);
    if (parsed.ec != std::errc{} || parsed.ptr != end) {
      throw CLI::ValidationError(flag, text + " is not a count, or is too large");
    }
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name("N")->envname(variable);
}

inline void add_bytes(CLI::App& app, const std::string& flag, std::size_t& target,
                      const char* variable, const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    static const std::map<std::string, double> units{
        {"b", 1},    {"k", 0x1p10}, {"kib", 0x1p10}, {"kb", 1e3}, {"m", 0x1p20},   {"mib", 0x1p20},
        {"mb", 1e6}, {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9}, {"tib", 0x1p40}, {"tb", 1e12}};
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const std::string unit = CLI::detail::to_lower(CLI::detail::trim_copy(text.substr(digits)));
    const auto factor = units.find(unit.empty() ? "b" : unit);
    double number = 0;
    if (factor == units.end() || !CLI::detail::lexical_cast(text.substr(0, digits), number)) {
      throw CLI::ValidationError(flag, text + " is not a size such as 0, 256MiB or 1.5GiB");
    }
    target = static_cast<std::size_t>(std::min(number * factor->second, 0x1p62));
  };
  app.add_option_function<std::string>(flag, set, help)->type_name("SIZE")->envname(variable);
}

inline void add_seconds(CLI::App& app, const std::string& flag, std::chrono::milliseconds& target,
                        double least, const char* variable, const std::string& help) {
  const auto set = [=, &target](double seconds) {
    if (std::isnan(seconds)) throw CLI::ValidationError(flag, "nan is not a time");
    target = std::chrono::milliseconds(std::llround(seconds * 1e3));
  };
  app.add_option_function<double>(flag, set, help)
      ->check(CLI::Range(least, 86400.0).description(""))
      ->type_name("SECONDS")
      ->envname(variable);
}

}  // namespace infer::cli
