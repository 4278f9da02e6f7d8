#include "hub/settings.h"

#include "base/error.h"
#include "base/file.h"
#include "base/os/environment.h"
#include "base/text.h"
#include "hub/name.h"

namespace infer::hub {
namespace {

namespace fs = std::filesystem;

bool is_on(const char* variable) {
  const std::string value = lower_case(environment(variable));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

/// The first of the variables that is set, or else `usual`.
fs::path path_in(std::initializer_list<const char*> variables, const fs::path& usual) {
  for (const char* variable : variables) {
    std::string value = environment(variable);
    if (value.starts_with("~/")) return home_folder() / value.substr(2);
    if (!value.empty()) return value;
  }
  return usual;
}

fs::path in_home(std::string_view name) {
  const fs::path home =
      path_in({"HF_HOME"}, cache_home().empty() ? "" : cache_home() / "huggingface");
  return home.empty() ? home : home / name;
}

/// The file's text, trimmed. Empty if there is no such file.
std::string word_in(const fs::path& file) {
  std::error_code missing;
  return fs::is_regular_file(file, missing) ? std::string(trimmed(read_text_file(file))) : "";
}

std::string checked_token(std::string_view text, std::string_view source) {
  if (percent_encoded(text, "-._~+/=") != text)
    fail(ErrorCode::bad_argument, "{} holds characters that no token has", source);
  return std::string(text);
}

}  // namespace

std::string endpoint() {
  const std::string given = environment("HF_ENDPOINT");
  return given.empty() ? "https://huggingface.co"
                       : given.substr(0, given.find_last_not_of('/') + 1);
}

bool is_offline() { return is_on("HF_HUB_OFFLINE"); }

std::string token() {
  for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    const std::string value = environment(variable);
    if (!trimmed(value).empty()) return checked_token(trimmed(value), variable);
  }
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  const fs::path file = path_in({"HF_TOKEN_PATH"}, in_home("token"));
  return checked_token(word_in(file), file.string());
}

fs::path shared_snapshot(const std::string& repository, const std::string& revision) {
  const fs::path cache = path_in({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, in_home("hub"));
  if (cache.empty()) return {};
  const std::size_t slash = repository.find('/');
  const fs::path folder = cache / fmt::format("models--{}--{}", repository.substr(0, slash),
                                              repository.substr(slash + 1));
  const std::string commit = is_hex(revision, 40) ? revision : word_in(folder / "refs" / revision);
  const fs::path snapshot = folder / "snapshots" / commit;
  std::error_code missing;
  return is_hex(commit, 40) && fs::is_directory(snapshot, missing) ? snapshot : "";
}

}  // namespace infer::hub
