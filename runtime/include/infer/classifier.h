#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "infer/export.h"
#include "infer/model.h"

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
  };
  enum class Filter { nearest, box, bilinear, hamming, bicubic, lanczos };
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
};

struct ClassifierOptions {
  /// How many predictions to return at most. 0 returns every class.
  int top = 5;
  /// A file of class names, which takes precedence over the model's own.
  std::filesystem::path labels{};
  Preprocessing preprocessing{};
  /// Larger pictures are refused from their header.
  std::int64_t max_pixels = 200'000'000;
  /// Decodes every pixel of a large JPEG. Otherwise it shrinks while it is decoded, as long as
  /// twice the needed size remains, which is several times faster and moves the scores a little.
  bool exact_decode = false;
};

struct Prediction {
  int index = 0;
  std::string label{};  ///< The index as text, if the model has no labels.
  float score = 0;      ///< Between 0 and 1.
};

/// Decodes pictures and ranks their classes. Use one classifier in each thread: a copy has its own
/// working memory and shares everything else.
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
  };

  /// Throws unless the model takes one picture and its first output holds one score a class.
  explicit Classifier(const Model& model, const ClassifierOptions& options = {});
  Classifier(const Classifier& other);
  Classifier& operator=(const Classifier& other);
  Classifier(Classifier&& other) noexcept;
  Classifier& operator=(Classifier&& other) noexcept;
  ~Classifier();

  /// Classifies an encoded picture. The best prediction comes first.
  std::vector<Prediction> classify(std::span<const std::byte> picture);

  /// The same for a string, or for a vector or span of any kind of byte.
  template <std::ranges::contiguous_range Bytes>
  requires(sizeof(std::ranges::range_value_t<Bytes>) ==
           1) std::vector<Prediction> classify(const Bytes& picture) {
    return classify(std::span<const std::byte>(std::as_bytes(std::span(picture))));
  }

  std::vector<Prediction> classify_file(const std::filesystem::path& path);

  [[nodiscard]] const Setup& setup() const noexcept;

  /// Where the last picture was classified.
  [[nodiscard]] Placement placement() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The picture format that a file's first 32 bytes announce, such as "JPEG", whether or not infer
/// decodes it. Empty if they announce none.
INFER_API std::string_view picture_format(std::span<const std::byte> head) noexcept;

}  // namespace infer
