#include <algorithm>

#include "base/os/environment.h"
#include "base/os/process.h"
#include "base/os/signals.h"
#include "commands.h"

int main(int argc, char** argv) {
  using namespace infer;
  start_program(argc, argv);
  return cli::run_program([&] {
    const auto words = std::span(argv, argc).subspan(std::min(argc, 1));
    // The server is a program of its own, so that no other command has to load its libraries.
    if (!words.empty() && words[0] == std::string_view("serve"))
      replace_process((own_program().parent_path() / INFER_SERVER_PATH).lexically_normal(), argv);
    end_tidily_on_signals();
    return cli::run_words(words);
  });
}
