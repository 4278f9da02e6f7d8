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
#include "infer/model.h"
#include "infer/picture.h"

namespace infer {

/// How a picture becomes the model's input: resize, crop the centre, then compute
/// `(pixel * scale - mean) / deviation`. A field left empty comes from the model's own description.
struct Preprocessing {
  struct Size {
    int height = 0;
    int width = 0;
    bool operator==(const Size&) const = default;
  };
  enum class Fit {
    cover,    ///< Keep the aspect ratio: the picture just covers `resize`.
    stretch,  ///< Make the picture exactly `resize`.
    contain,  ///< Keep the aspect ratio: the picture just fits in `resize`, centred on `fill`.
    pad,      ///< Extend the picture with `fill`, to the right or below, and then stretch it.
  };
  enum class Filter {
    // Pillow's. All but the first are antialiased.
    nearest,
    box,
    bilinear,
    hamming,
    bicubic,
    lanczos,
    // Bilinear, without antialiasing.
    opencv,          ///< In the 8-bit arithmetic of OpenCV's INTER_LINEAR.
    linear,          ///< In floating point, as in TensorFlow and PyTorch.
    linear_aligned,  ///< The same with `align_corners`.
  };
  enum class Channels { rgb, bgr };
  enum class Rounding { to_even, down };

  /// The crop that the model sees. Needed only where the model's input leaves it free.
  std::optional<Size> size{};
  /// The size before the crop. Give this or `crop_fraction`, which sets it to
  /// `floor(size / crop_fraction)`.
  std::optional<Size> resize{};
  std::optional<double> crop_fraction{};
  std::optional<Fit> fit{};
  std::optional<Filter> filter{};
  /// Where the crop goes when the margin is odd: timm rounds to even, Hugging Face down.
  std::optional<Rounding> crop_rounding{};
  std::optional<Channels> channels{};
  std::optional<double> scale{};
  /// In the order of `channels`.
  std::optional<std::array<double, 3>> mean{};
  std::optional<std::array<double, 3>> deviation{};
  /// The red, green and blue of padding, from 0 to 255.
  std::optional<std::array<double, 3>> fill{};
};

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

  /// Ranks prepared inputs, in one run if the model can take them all and in several otherwise.
  /// NaN scores are the error of their own input; what fails a whole run is thrown.
  std::vector<Ranking> classify_batch(std::span<const Tensor> inputs);

  /// Writes a prepared input as a PNG file, with its normalisation and channel order undone.
  void save_as_picture(const Tensor& input, const std::filesystem::path& path) const;

  [[nodiscard]] const Setup& setup() const noexcept;

  /// Where the last picture was classified.
  [[nodiscard]] Placement placement() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace infer
