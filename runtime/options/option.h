// A row of a table of options.
#pragma once

#include "infer/error.h"
#include "options/values.h"

namespace infer::options {

struct Option {
  /// The keyword, as in "max_pixels". The flag has hyphens for the underscores. A name in capitals
  /// is a positional argument.
  std::string_view name;
  Value value;
  std::string_view variable;  ///< The environment variable, or empty.
  std::string help;
  bool is_required = false;
  char letter = '\0';          ///< The short flag, if there is one.
  std::string_view heading{};  ///< The section of --help that lists the option.
  /// The value of a flag that is given without one: as the last word, or before another flag or the
  /// name of an existing file. Empty if the flag needs a value.
  std::string_view implied{};

  [[nodiscard]] bool is_positional() const { return name[0] >= 'A' && name[0] <= 'Z'; }
  [[nodiscard]] std::string flag() const;
  /// The help, with the default if there is one.
  [[nodiscard]] std::string explained() const;

  /// Calls `body`, which sets the value, and puts the option's name before any error's message.
  template <typename Body>
  void naming_errors(const Body& body) const {
    try {
      body();
    } catch (const Error& error) {
      throw Error(error.code(), std::string(name) + " " + error.what());
    }
  }
};

using Table = std::vector<Option>;

Table operator+(Table first, const Table& second);

Table headed(std::string_view heading, Table rows);

/// Takes "NAME=VALUE", with the value as its flag takes it. Throws bad_argument.
void apply(const Table& table, std::string_view setting);

}  // namespace infer::options
