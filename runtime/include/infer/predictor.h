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

/// The function that turns a model's output into scores. `final` means that it already holds
/// scores.
enum class Scores { softmax, sigmoid, final };

/// Options for a Predictor, a Classifier or a Moderator. A member that is left empty is taken from
/// the model.
struct ClassifierOptions {
  /// How many predictions to return at most. 0 returns every class.
  int top = 5;
  /// A file of class names, which takes precedence over the model's own.
  std::filesystem::path labels{};
  /// A well-known preprocessing, in place of the model's own description: "timm", "torchvision",
  /// "keras", "caffe", "nsfwjs", "yolo", "nudenet" or "wd14". The fields of `preprocessing`
  /// override the preset.
  std::string preset{};
  Preprocessing preprocessing{};
  /// Decodes a large JPEG at full size. By default the decoder scales it down, to no less than
  /// twice the size needed. That is several times faster, and changes the scores slightly.
  bool exact_decode = false;
  PictureLimits limits{};
  /// Converts colours to sRGB by the picture's colour profile, as a Moderator always does. Off by
  /// default, since models are trained without this conversion.
  bool srgb = false;

  std::optional<ModelTask> task{};
  std::string output_name{};
  std::optional<Scores> scores{};
  /// Classes and boxes with a lower score are left out.
  std::optional<float> min_score{};
  /// The threshold of non-maximum suppression: a box is dropped if its intersection over union with
  /// a better box is more than this.
  std::optional<float> overlap{};

  // For one set of options that several models share. Each flag turns the options named beside it
  // into fallbacks, which apply only if a model's own files and graph do not give the answer.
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

/// A model's answer for one picture. The model's task decides which member is set. With
/// Options::embedding, `embedding` is set as well.
struct Answer {
  std::vector<Prediction> predictions{};  ///< Best first.
  std::vector<Detection> detections{};    ///< Best first.
  /// A mask has the size of the upright input picture. An output picture is scaled as the model
  /// scales it.
  std::optional<Image> image{};
  std::vector<float> embedding{};
  std::optional<Error> error{};  ///< Only in a batch: why this input has no answer.
};

/// Decodes and preprocesses pictures, runs a model on them, and reads its outputs.
///
/// Use one predictor in each thread. A copy has its own working memory and shares everything else.
/// Only placement() and the non-const functions use that memory, so any number of threads may call
/// the other functions at any time.
class INFER_API Predictor {
 public:
  /// The preprocessing, labels and output that the predictor chose, and where it found them.
  struct Setup {
    Preprocessing preprocessing{};  ///< Every field is set except `crop_fraction`.
    std::string summary{};          ///< `preprocessing` in one line, for people.
    std::string preprocessing_source{};
    Shape input_shape{};  ///< A typical shape, if the shape depends on the picture.
    std::vector<std::string> labels{};
    std::string labels_source{};
    PictureLimits limits{};  ///< From the options. Use them to open a PictureReader.
    /// Nothing says what range of values the model takes, so the scores may be wrong.
    bool is_guessed = false;
    ModelTask task = ModelTask::classes;
    std::string output_name{};
    std::string output_summary{};   ///< How that output is read, in one line.
    Scores scores = Scores::final;  ///< Only for ModelTask::classes.
    /// The labels' scores are independent, so their sum has no meaning.
    bool is_multi_label = false;
    /// Nothing says whether the logits need a softmax or a sigmoid, so `scores` may be wrong.
    bool are_scores_guessed = false;
    /// Why a Moderator would refuse this set-up, and which option fixes that. Empty if a Moderator
    /// would accept it.
    std::string doubt{};
  };

  /// A picture that is ready for the model.
  struct Input {
    Tensor tensor;
    int width = 0;  ///< The width and height are those of the original picture.
    int height = 0;
    std::optional<float> min_score{};  ///< Replaces the predictor's `min_score` if it is lower.
  };

  /// Throws unless the model takes one picture, and has an output for one of the tasks.
  explicit Predictor(const Model& model, const ClassifierOptions& options = {});
  Predictor(const Predictor& other);
  Predictor& operator=(const Predictor& other);
  Predictor(Predictor&& other) noexcept;
  Predictor& operator=(Predictor&& other) noexcept;
  ~Predictor();

  /// These take an encoded picture. For an animation they use the first frame, unless `frame`
  /// selects another.
  Answer predict(Bytes picture);
  Answer predict(PictureReader& picture, int frame = 0);
  Answer predict_file(const std::filesystem::path& path);

  /// Takes decoded pixels, and reads them in place.
  Answer predict(const Pixels& picture);

  /// Preprocesses a picture into the model's input, as a batch of one. The tensor suits a Session
  /// or Classifier::classify_batch().
  [[nodiscard]] Tensor prepare(Bytes picture) const;
  [[nodiscard]] Tensor prepare(const Pixels& picture) const;
  [[nodiscard]] Tensor prepare(PictureReader& picture, int frame = 0) const;

  /// Like prepare(), but the result is only for predict_batch(). The picture stays 8-bit if that
  /// loses nothing, which takes a quarter of the memory and a quarter of the time to reach a GPU.
  [[nodiscard]] Input prepare_compact(Bytes picture) const;
  [[nodiscard]] Input prepare_compact(const Pixels& picture) const;
  [[nodiscard]] Input prepare_compact(PictureReader& picture, int frame = 0) const;

  /// Returns one answer for each input. Uses one run if the model can take all the inputs, and
  /// several runs otherwise. An input whose scores are NaN gets an Answer::error; a failure of a
  /// whole run is thrown. Not for models that give masks or pictures.
  std::vector<Answer> predict_batch(std::span<const Input> inputs);

  /// Turns a tensor from prepare() back into a picture, by undoing the normalisation and the
  /// channel order.
  [[nodiscard]] Image as_picture(const Tensor& input) const;
  /// Writes as_picture() to a PNG file.
  void save_as_picture(const Tensor& input, const std::filesystem::path& path) const;

  [[nodiscard]] const Setup& setup() const noexcept;

  /// Like Model::keep_on_gpu(), for batches of up to `largest_batch` inputs from prepare_compact().
  void keep_on_gpu(int largest_batch) const;

  /// Where the last picture ran.
  [[nodiscard]] Placement placement() const;

 private:
  friend class Pipeline;
  class State;
  std::unique_ptr<State> state_;
};

/// Preprocesses a picture into input number `input` of a model, for a Session. If a Predictor can
/// take the model, the result is that of Predictor::prepare(). Otherwise the picture keeps its own
/// size, unless the model or the options give a size. The input need not have a batch axis.
INFER_API Tensor prepare_input(const Model& model, std::size_t input, PictureReader& picture,
                               const ClassifierOptions& options = {});

/// A picture's first frame as a viewer shows it, with each box outlined in its class's colour.
INFER_API Image draw(PictureReader& picture, std::span<const Detection> detections);

}  // namespace infer
