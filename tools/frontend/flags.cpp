// The only file that includes CLI11, which is slow to compile.
#include "frontend/flags.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "base/os/file.h"
#include "infer/model.h"

namespace infer::cli {
namespace {

using options::Option;
using Words = std::vector<std::string>;

/// CLI11 reads "[a,b]" as a list, but here it is the name of a file or folder. To prevent that,
/// such a word gets a NUL at its end during parsing. No real argument can hold a NUL, so it is safe
/// to strip afterwards.
std::string guarded_word(std::string word) {
  if (word.starts_with('[') && word.ends_with(']')) word += '\0';
  return word;
}

Words with_implied_values(const options::Table& table, std::span<const char* const> given) {
  Words words;
  for (std::size_t i = 0; i < given.size(); ++i) {
    words.push_back(guarded_word(given[i]));
    const auto option = std::ranges::find(table, words.back(), &Option::flag);
    if (option == table.end() || option->implied.empty()) continue;
    if (i + 1 == given.size() || given[i + 1][0] == '-' || file_id(given[i + 1]))
      words.emplace_back(option->implied);
  }
  return words;
}

void set(const Option& option, const std::string& word) {
  try {
    option.value.parse(word.substr(0, word.find('\0')));
  } catch (const Error& error) {
    throw CLI::ValidationError(option.flag() + " " + error.what());
  }
}

CLI::Option* add_row(CLI::App& app, const Option& option) {
  const options::Value& value = option.value;
  const std::string names =
      option.letter != '\0' ? fmt::format("-{},{}", option.letter, option.flag()) : option.flag();
  const std::string help = option.explained();
  if (value.type == options::Value::Type::texts) {
    const auto add = [&](const Words& words) {
      for (const std::string& word : words) set(option, word);
    };
    return app.add_option_function<Words>(names, add, help)
        ->allow_extra_args(option.is_positional())
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->type_name(value.placeholder);
  }
  const auto take = [&](const std::string& word) { set(option, word); };
  // A flag that expects no value is given "true".
  return app.add_option_function<std::string>(names, take, help)
      ->expected(value.type == options::Value::Type::toggle ? 0 : 1)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->type_name(value.placeholder);
}

void describe(const Usage& usage, CLI::App& app) {
  app.name(usage.name)->description(usage.description)->footer(usage.footer);
  app.allow_windows_style_options(false);  // A path may start with a slash there too.
  app.get_formatter()->column_width(38);
  app.set_version_flag("--version", fmt::format("infer {}", version()));
  for (const Option& option : usage.options) {
    CLI::Option* added = add_row(app, option);
    added->required(option.is_required)->envname(std::string(option.variable));
    if (!option.heading.empty()) added->group(std::string(option.heading));
  }
}

/// The message for a parse error. If a bad value came from an environment variable, names the
/// variable and not the flag, which the user never typed.
std::string usage_message(const CLI::App& app, const CLI::ParseError& error) {
  std::string message = error.what();
  for (const CLI::Option* option : app.get_options()) {
    const char* value = std::getenv(option->get_envname().c_str());
    const std::size_t at = message.find(option->get_name());
    if (value != nullptr && at != std::string::npos && option->results() == CLI::results_t{value}) {
      message.replace(at, option->get_name().size(), option->get_envname());
    }
  }
  return fmt::format("{} (see '{} --help')", message, app.get_name());
}

}  // namespace

bool parse_flags(const Usage& usage, std::span<const char* const> words) {
  CLI::App app;
  describe(usage, app);
  Words reversed = with_implied_values(usage.options, words);
  std::ranges::reverse(reversed);
  try {
    app.parse(reversed);
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorCode::bad_argument, usage_message(app, error));
  }
}

std::string help_text(const Usage& usage) {
  CLI::App app;
  describe(usage, app);
  return app.help();
}

}  // namespace infer::cli
