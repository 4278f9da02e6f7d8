// Classifies a picture with a model that is given by name, such as mobilenetv2, or as a folder.
#include <infer/hub.h>
#include <infer/infer.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) return std::cerr << "Usage: by_name MODEL PICTURE\n", 2;
  infer::Classifier classifier(infer::hub::load(argv[1]));
  std::cout << classifier.classify_file(argv[2]).at(0).label << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
