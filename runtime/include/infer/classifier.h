#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "infer/bytes.h"
#include "infer/error.h"
#include "infer/export.h"
#include "infer/model.h"
#include "infer/picture.h"
#include "infer/preprocessing.h"

namespace infer {

struct ClassifierOptions {
  /// How many predictions to return at most. 0 returns every class.
  int top = 5;
  /// A file of class names, which takes precedence over the model's own.
  std::filesystem::path labels{};
  /// A usual pipeline, in place of the model's own description: "timm", "torchvision", "keras",
  /// "caffe", "nsfwjs", "yolo" or "nudenet". The fields of `preprocessing` override it.
  std::string preset{};
  Preprocessing preprocessing{};
  /// Decodes every pixel of a large JPEG. Otherwise it shrinks while it is decoded, as long as
  /// twice the needed size remains, which is several times faster and moves the scores a little.
  bool exact_decode = false;
  PictureLimits limits{};
  /// Converts colours by their profile, as moderating always does. Models were trained without.
  bool srgb = false;
};

struct Prediction {
  int index = 0;
  std::string label{};  ///< The index as text, if the model has no labels.
  float score = 0;      ///< Between 0 and 1.
};

/// The outcome for one input of a batch: its predictions, or why it has none.
struct Ranking {
  std::vector<Prediction> predictions{};
  std::optional<Error> error{};
};

/// Decodes pictures and ranks their classes. Use one classifier in each thread: a copy has its own
/// working memory and shares everything else. Only placement() and the classify functions use that
/// memory, so any number of threads may call the others at any time.
class INFER_API Classifier {
 public:
  /// What the classifier settled on, and where it found it.
  struct Setup {
    Preprocessing preprocessing{};  ///< Every field is set, but for `crop_fraction`.
    std::string summary{};          ///< The same in one line, for people.
    std::string preprocessing_source{};
    Shape input_shape{};
    std::vector<std::string> labels{};
    std::string labels_source{};
    PictureLimits limits{};  ///< The options' own, to open a PictureReader with.
    /// Nothing says what range of values the model takes, so the scores may be wrong.
    bool is_guessed = false;
  };

  /// Throws unless the model takes one picture and its first output holds one score a class.
  explicit Classifier(const Model& model, const ClassifierOptions& options = {});
  Classifier(const Classifier& other);
  Classifier& operator=(const Classifier& other);
  Classifier(Classifier&& other) noexcept;
  Classifier& operator=(Classifier&& other) noexcept;
  ~Classifier();

  /// Classifies an encoded picture, or an animation's first frame. The best prediction comes first.
  std::vector<Prediction> classify(Bytes picture);
  std::vector<Prediction> classify_file(const std::filesystem::path& path);

  /// The same for pixels, which are read where they lie.
  std::vector<Prediction> classify(const Pixels& picture);

  /// Makes the model's input of a picture, as a batch of one, for classify_batch() or a Session.
  [[nodiscard]] Tensor prepare(Bytes picture) const;
  [[nodiscard]] Tensor prepare(const Pixels& picture) const;
  [[nodiscard]] Tensor prepare(PictureReader& picture, int frame = 0) const;

  /// As prepare(), but only for classify_batch(). Wherever that loses nothing, the picture stays
  /// bytes, which take a quarter of the memory and of the time to reach a GPU.
  [[nodiscard]] Tensor prepare_compact(Bytes picture) const;
  [[nodiscard]] Tensor prepare_compact(const Pixels& picture) const;
  [[nodiscard]] Tensor prepare_compact(PictureReader& picture, int frame = 0) const;

  /// Ranks prepared inputs, in one run if the model can take them all and in several otherwise.
  /// NaN scores are the error of their own input; what fails a whole run is thrown.
  std::vector<Ranking> classify_batch(std::span<const Tensor> inputs);

  /// Writes a prepared input as a PNG file, with its normalisation and channel order undone.
  void save_as_picture(const Tensor& input, const std::filesystem::path& path) const;

  [[nodiscard]] const Setup& setup() const noexcept;

  /// As Model::keep_on_gpu(), for batches of up to so many pictures from prepare_compact().
  void keep_on_gpu(int largest_batch) const;

  /// Where the last picture was classified.
  [[nodiscard]] Placement placement() const;

 private:
  friend class Pipeline;
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace infer
