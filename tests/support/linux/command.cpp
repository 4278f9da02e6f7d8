#include "support/command.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <sstream>

#include "base/file.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

std::string shell_word(const std::filesystem::path& path) {
  std::string text = "'";
  for (const char c : path.string()) text += c == '\'' ? R"('\'')" : std::string(1, c);
  return text + "'";
}

}  // namespace

Outcome run_shell(const std::filesystem::path& folder, const std::string& line) {
  const ScratchFolder streams;
  const std::string script = fmt::format(
      "unset $(env | grep -o '^INFER_[A-Z_]*') NO_COLOR; export INFER_DEVICE=cpu "
      "XDG_CACHE_HOME={}; PATH={}:$PATH; cd {} && ({}) </dev/null "
      ">{} 2>{}",
      shell_word(streams.path()), shell_word(INFER_COMMAND_FOLDER), shell_word(folder), line,
      shell_word(streams.path() / "out"), shell_word(streams.path() / "err"));
  const int status = std::system(script.c_str());
  const auto read = [&](const char* name) {
    return InputFile(streams.path() / name).read_all(1U << 24U);
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read("out"),
          read("err")};
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace infer::test
