// classify MODEL PICTURE
#include <infer/infer.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("Usage: classify MODEL PICTURE");
  infer::Classifier classifier(infer::Model::load(argv[1]));
  for (auto& p : classifier.classify_file(argv[2])) std::cout << p.score << ' ' << p.label << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
