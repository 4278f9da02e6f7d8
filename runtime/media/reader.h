#pragma once

#include <memory>
#include <optional>
#include <string>

#include "infer/picture.h"
#include "media/decoder.h"

namespace infer {

class PictureReader::State {
 public:
  State(Encoded bytes, const PictureLimits& limits);
  State(const std::filesystem::path& path, const PictureLimits& limits);

  /// Throws bad_argument unless there is such a frame.
  Picture decode(int frame, LeastSize least);

  [[nodiscard]] const Decoder& decoder() const { return *decoder_; }

 private:
  friend class PictureReader;
  void open(Encoded bytes, const PictureLimits& limits);

  std::string path_;  // This and the contents are empty for the caller's own bytes.
  std::string contents_;
  std::string_view format_;
  std::unique_ptr<Decoder> decoder_;
  std::optional<Picture> shown_;
};

}  // namespace infer
