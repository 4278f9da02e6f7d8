#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "commands.h"
#include "signals.h"

namespace {

/// The server is a program of its own, so that no other command has to load its libraries.
[[noreturn]] void become_server(char** argv) {
  const auto server = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() /
                      "libexec/infer/infer";
  execv(server.c_str(), argv);
  throw std::system_error(errno, std::generic_category(), "cannot start " + server.string());
}

}  // namespace

int main(int argc, char** argv) {
  return infer::cli::run_program([&] {
    const auto words = std::span(argv, argc).subspan(std::min(argc, 1));
    if (!words.empty() && words[0] == std::string_view("serve")) become_server(argv);
    infer::cli::end_tidily_on_signals();
    return infer::cli::run_words(words);
  });
}
