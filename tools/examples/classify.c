/* classify_c MODEL PICTURE */
#include <infer/c.h>
#include <stdio.h>

int main(int argc, char** argv) {
  static char picture[32 << 20];
  if (argc != 3) {
    fputs("Usage: classify_c MODEL PICTURE\n", stderr);
    return 2;
  }
  FILE* file = fopen(argv[2], "rb");
  if (file == NULL) {
    perror(argv[2]);
    return 1;
  }
  const size_t size = fread(picture, 1, sizeof picture, file);
  fclose(file);

  const infer_options options = {.size = sizeof options, .threads = 2};
  infer_model* model = NULL;
  infer_classifier* classifier = NULL;
  infer_prediction best[5];
  size_t count = 5;

  infer_status status = infer_model_load(argv[1], &options, &model);
  if (status == INFER_OK) status = infer_classifier_create(model, NULL, &classifier);
  if (status == INFER_OK) status = infer_classify(classifier, picture, size, best, &count);
  if (status == INFER_OK) {
    for (size_t i = 0; i < count; ++i) printf("%g %s\n", best[i].score, best[i].label);
  } else {
    fprintf(stderr, "%s: %s\n", infer_status_name(status), infer_error_message());
  }

  infer_classifier_free(classifier);
  infer_model_free(model);
  return status == INFER_OK ? 0 : 1;
}
