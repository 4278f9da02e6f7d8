// MODEL=... PICTURE=... host
// A program that is particular about its process. It prints a line for each thing that held.
#include <infer/infer.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <limits>

namespace {

void report(const char* claim, bool holds) { std::printf("%s: %s\n", claim, holds ? "yes" : "NO"); }

infer::Classifier load() {
  return infer::Classifier(
      infer::Model::load(std::getenv("MODEL"), {.device = "cpu", .threads = 3}));
}

bool sees_the_cat(infer::Classifier&& classifier) {
  return classifier.classify_file(std::getenv("PICTURE"))[0].label.ends_with(" cat");
}

/// Made before any of the library's own tables, and so destroyed after them.
const struct Last {
  ~Last() { report("works in a static destructor", sees_the_cat(load())); }
} last;

const bool worked_before_main = sees_the_cat(load());

bool has_no_handlers() {
  for (int number = 1; number < SIGRTMIN - 2; ++number) {  // The C library has those two.
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) return false;
  }
  return true;
}

template <typename Body>
pid_t start_child(const Body& body) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) _exit(body());
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

}  // namespace

int main() {
  report("works before main", worked_before_main);

  const pid_t own_child = start_child([] { return 7; });
  infer::Model::load(std::getenv("MODEL"));  // With a GPU, this starts a child of its own.
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_DIVBYZERO | FE_INEXACT | FE_INVALID | FE_OVERFLOW);
  std::optional classifier = load();
  const bool saw_the_cat = sees_the_cat(infer::Classifier(*classifier));
  const bool raised_nothing = std::fetestexcept(FE_ALL_EXCEPT) == 0;
  fedisableexcept(FE_ALL_EXCEPT);
  report("works where floating point traps", saw_the_cat && raised_nothing);
  const volatile float least = std::numeric_limits<float>::min();
  report("keeps denormals", least / 2 > 0);
  report("installs no signal handler", has_no_handlers());
  report("leaves our child to us", status_of(own_child) == 7);

  const pid_t forked = start_child([&] {
    const bool works = sees_the_cat(std::move(*classifier));
    classifier.reset();
    return works ? 0 : 1;
  });
  report("works after a fork", status_of(forked) == 0);

  // Were one of the pool's threads to take this signal, it would end the process.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGTERM);
  usleep(50'000);
  report("leaves our signals to us", sigwaitinfo(&signals, nullptr) == SIGTERM);
}
