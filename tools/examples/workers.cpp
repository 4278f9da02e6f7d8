// workers MODEL PICTURE...
// The shape of a service: one model, and a classifier for each thread.
#include <infer/infer.h>

#include <atomic>
#include <iostream>
#include <thread>
#include <vector>

namespace {

std::string describe(infer::Classifier& classifier, const std::string& file) {
  try {
    const std::string label = classifier.classify_file(file).front().label;
    return file + ": " + label + " (" + classifier.placement().device + ")";
  } catch (const infer::Error& error) {
    return error.what();  // It names the file. The classifier is as good as before.
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("Usage: workers MODEL PICTURE...");
  const std::vector<std::string> files(argv + 2, argv + argc);

  // A picture on each core gives more pictures a second than all cores on one picture.
  const infer::Classifier prototype(infer::Model::load(argv[1], {.threads = 1}), {.top = 1});
  std::vector<infer::Classifier> classifiers(infer::available_cores(), prototype);

  std::vector<std::string> lines(files.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads;
  threads.reserve(classifiers.size());
  for (infer::Classifier& classifier : classifiers) {
    threads.emplace_back([&] {
      for (std::size_t i = next++; i < files.size(); i = next++) {
        lines[i] = describe(classifier, files[i]);
      }
    });
  }
  threads.clear();  // Waits for them.
  for (const std::string& line : lines) std::cout << line << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
