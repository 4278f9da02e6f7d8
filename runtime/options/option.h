// A row of a table of options.
#pragma once

#include "infer/error.h"
#include "options/values.h"

namespace infer::options {

struct Option {
  /// The keyword. With hyphens for its underscores it is the flag, and in capitals a positional.
  std::string_view name;
  Value value;
  std::string_view variable;  ///< Empty if it has none.
  std::string help;
  bool is_required = false;
  char letter = '\0';          ///< Of a short flag.
  std::string_view heading{};  ///< In --help.
  /// What the flag means on its own: last, or before another flag or a file's name.
  std::string_view implied{};

  [[nodiscard]] bool is_positional() const { return name[0] >= 'A' && name[0] <= 'Z'; }
  [[nodiscard]] std::string flag() const;
  /// The help, with the default if there is one.
  [[nodiscard]] std::string explained() const;

  /// Calls `body`, which sets the value, and starts its errors with the name.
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
