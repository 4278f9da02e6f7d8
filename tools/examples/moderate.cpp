// moderate MODEL UNSAFE_LABEL < NAMES
// A service that moderates uploads on several threads. Here each line of the input names one.
#include <infer/infer.h>

#include <fstream>
#include <iostream>
#include <mutex>
#include <sstream>
#include <thread>
#include <vector>

namespace {

struct Upload {
  std::string name;
  std::string bytes;
};

/// Stands for the service's own queue and its replies.
class Desk {
 public:
  std::optional<Upload> next() {
    const std::scoped_lock lock(input_);
    std::string name;
    if (!std::getline(std::cin, name)) return std::nullopt;
    std::ostringstream bytes;
    bytes << std::ifstream(name, std::ios::binary).rdbuf();
    return Upload{name, bytes.str()};
  }

  void reply(const Upload& upload, const infer::Moderation& result) {
    const std::scoped_lock lock(output_);
    std::cout << upload.name << ": " << to_string(result.verdict);
    if (result.error) {
      std::cout << " (" << result.error->what() << ')';
    } else if (result.verdict != infer::Verdict::allow) {
      std::cout << " (" << result.rule << ')';
    }
    std::cout << '\n';
  }

 private:
  std::mutex input_;
  std::mutex output_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("Usage: moderate MODEL UNSAFE_LABEL < NAMES");
  // An upload on each core gives more verdicts a second than all cores on one upload. A model with
  // the usual NSFW labels needs no policy.
  const infer::Moderator prototype(infer::Model::load(argv[1], {.threads = 1}),
                                   {.unsafe = {argv[2]}});
  Desk desk;
  std::vector<std::jthread> threads(infer::available_cores());
  for (std::jthread& thread : threads) {
    thread = std::jthread([&desk, moderator = prototype]() mutable {
      // A bad upload throws nothing. It gets an error, and a verdict that is never `allow`.
      while (const auto upload = desk.next())
        desk.reply(*upload, moderator.moderate(upload->bytes));
    });
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
