#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "infer/bytes.h"
#include "infer/error.h"
#include "infer/export.h"
#include "infer/image.h"
#include "infer/model.h"
#include "infer/picture.h"
#include "infer/preprocessing.h"

namespace infer {

/// What a model gives for a picture.
enum class ModelTask { classes, boxes, mask, picture, embedding };

/// What makes scores of a model's output.
enum class Scores { softmax, sigmoid, final };

/// Of a Predictor, a Classifier or a Moderator. What is left empty follows from the model.
struct ClassifierOptions {
  /// How many predictions to return at most. 0 returns every class.
  int top = 5;
  /// A file of class names, which takes precedence over the model's own.
  std::filesystem::path labels{};
  /// A usual pipeline, in place of the model's own description: "timm", "torchvision", "keras",
  /// "caffe", "nsfwjs", "yolo", "nudenet" or "wd14". The fields of `preprocessing` override it.
  std::string preset{};
  Preprocessing preprocessing{};
  /// Decodes every pixel of a large JPEG. Otherwise it shrinks while it is decoded, as long as
  /// twice the needed size remains, which is several times faster and moves the scores a little.
  bool exact_decode = false;
  PictureLimits limits{};
  /// Converts colours by their profile, as moderating always does. Models were trained without.
  bool srgb = false;

  std::optional<ModelTask> task{};
  std::string output_name{};
  std::optional<Scores> scores{};
  /// Classes and boxes that score less are left out.
  std::optional<float> min_score{};
  /// A box gives way to a better one if their intersection is more than this share of their union.
  std::optional<float> overlap{};

  // For options that several models share. With each of these, some options count only for a
  // model whose own files and graph do not settle the matter.
  bool own_values_first = false;  ///< `preset`, and the channels, scale, mean and deviation.
  bool own_scores_first = false;  ///< `scores`.
};

struct Prediction {
  int index = 0;
  std::string label{};  ///< The index as text, if the model has no labels.
  float score = 0;      ///< Between 0 and 1.
};

/// Left, top, width and height, in the pixels of the upright picture.
using Box = std::array<int, 4>;

struct Detection {
  int index = 0;
  std::string label{};
  float score = 0;
  Box box{};
};

/// What a model says of one picture. Its task tells which member is set, but any may also have an
/// embedding.
struct Answer {
  std::vector<Prediction> predictions{};  ///< The best comes first,
  std::vector<Detection> detections{};    ///< here too.
  /// A mask has the size of the upright picture, and a picture the model's own scale.
  std::optional<Image> image{};
  std::vector<float> embedding{};
  std::optional<Error> error{};  ///< Only in a batch: why there is nothing else.
};

/// Decodes pictures, and gives a model's answers. Use one in each thread: a copy has its own
/// working memory and shares everything else. Only placement() and the functions that are not const
/// use that memory, so any number of threads may call the others at any time.
class INFER_API Predictor {
 public:
  /// What it settled on, and where it found it.
  struct Setup {
    Preprocessing preprocessing{};  ///< Every field is set, but for `crop_fraction`.
    std::string summary{};          ///< The same in one line, for people.
    std::string preprocessing_source{};
    Shape input_shape{};  ///< Or a typical one, where that follows the picture.
    std::vector<std::string> labels{};
    std::string labels_source{};
    PictureLimits limits{};  ///< The options' own, to open a PictureReader with.
    /// Nothing says what range of values the model takes, so the scores may be wrong.
    bool is_guessed = false;
    ModelTask task = ModelTask::classes;
    std::string output_name{};
    std::string output_summary{};   ///< How that is read, in one line.
    Scores scores = Scores::final;  ///< For classes.
    /// Each label has a score of its own, so that to add them up means nothing.
    bool is_multi_label = false;
    /// Nothing says whether the logits want a softmax or a sigmoid, so `scores` may be wrong.
    bool are_scores_guessed = false;
    /// Why a Moderator refuses this set-up, and the option that settles it. Empty if it does not.
    std::string doubt{};
  };

  /// A picture that is ready for the model.
  struct Input {
    Tensor tensor;
    int width = 0;  ///< Of the picture, as is the height.
    int height = 0;
    std::optional<float> min_score{};  ///< Holds if it is lower than the predictor's.
  };

  /// Throws unless the model takes one picture, and has an output for one of the tasks.
  explicit Predictor(const Model& model, const ClassifierOptions& options = {});
  Predictor(const Predictor& other);
  Predictor& operator=(const Predictor& other);
  Predictor(Predictor&& other) noexcept;
  Predictor& operator=(Predictor&& other) noexcept;
  ~Predictor();

  /// For an encoded picture, or an animation's first frame.
  Answer predict(Bytes picture);
  Answer predict(PictureReader& picture, int frame = 0);
  Answer predict_file(const std::filesystem::path& path);

  /// The same for pixels, which are read where they lie.
  Answer predict(const Pixels& picture);

  /// Makes the model's input of a picture, as a batch of one, for a Session or a batch.
  [[nodiscard]] Tensor prepare(Bytes picture) const;
  [[nodiscard]] Tensor prepare(const Pixels& picture) const;
  [[nodiscard]] Tensor prepare(PictureReader& picture, int frame = 0) const;

  /// As prepare(), but only for a batch. Wherever that loses nothing, the picture stays bytes,
  /// which take a quarter of the memory and of the time to reach a GPU.
  [[nodiscard]] Input prepare_compact(Bytes picture) const;
  [[nodiscard]] Input prepare_compact(const Pixels& picture) const;
  [[nodiscard]] Input prepare_compact(PictureReader& picture, int frame = 0) const;

  /// In one run if the model can take them all, and in several otherwise. NaN scores are the error
  /// of their own input; what fails a whole run is thrown. Not for masks and pictures.
  std::vector<Answer> predict_batch(std::span<const Input> inputs);

  /// A prepared input, with its normalisation and channel order undone.
  [[nodiscard]] Image as_picture(const Tensor& input) const;
  /// Writes that as a PNG file.
  void save_as_picture(const Tensor& input, const std::filesystem::path& path) const;

  [[nodiscard]] const Setup& setup() const noexcept;

  /// As Model::keep_on_gpu(), for batches of up to so many pictures from prepare_compact().
  void keep_on_gpu(int largest_batch) const;

  /// Where the last picture ran.
  [[nodiscard]] Placement placement() const;

 private:
  friend class Pipeline;
  class State;
  std::unique_ptr<State> state_;
};

/// Makes any picture input of any model, for a Session: as a Predictor would, if there can be one,
/// and else at the picture's own size where nothing gives another. The input may lack a batch.
INFER_API Tensor prepare_input(const Model& model, std::size_t input, PictureReader& picture,
                               const ClassifierOptions& options = {});

/// A picture's first frame as a viewer shows it, with each box outlined in its class's colour.
INFER_API Image draw(PictureReader& picture, std::span<const Detection> detections);

}  // namespace infer
