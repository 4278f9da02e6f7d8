#include "frontend/model_name.h"

#include <algorithm>
#include <cctype>
#include <functional>

#include "base/text.h"

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

bool suits_a_url(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

}  // namespace

NamedFile name_model(const std::string& argument) {
  std::string_view file = argument;
  const std::string_view given = take_until(file, '=');
  std::error_code ignored;
  if (!given.empty() && !file.empty() && std::ranges::all_of(given, suits_a_url) &&
      !fs::exists(argument, ignored)) {
    return {std::string(given), std::string(file)};
  }
  fs::path path = fs::exists(argument, ignored) ? argument : argument.substr(0, argument.find('@'));
  if (fs::is_directory(path, ignored)) path = fs::canonical(path, ignored);
  const bool is_file = !fs::is_directory(path, ignored) &&
                       (!argument.starts_with("hf:") || path.extension() == ".onnx");
  std::string name = (is_file ? path.stem() : path.filename()).string();
  fs::path folder = path.parent_path();
  if (folder.filename() == "onnx" || to_count(folder.filename().string())) {
    folder = folder.parent_path();
  }
  if (const std::string above = folder.filename().string();
      name == "model" && !above.empty() && !above.starts_with('.')) {
    name = above;
  }
  std::ranges::replace_if(name, std::not_fn(suits_a_url), '_');
  return {name, argument};
}

}  // namespace infer::cli
