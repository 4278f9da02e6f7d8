#pragma once

#include <fmt/core.h>

#include "arrays.h"

namespace infer::python {

/// A file, as its path or its contents.
struct Encoded {
  explicit Encoded(nb::handle picture) {
    if (PyObject_CheckBuffer(picture.ptr()) != 0) {
      contents.emplace(picture);
    } else if (!nb::try_cast(picture, path)) {
      throw nb::type_error(
          fmt::format("a picture cannot be a {}", nb::inst_name(picture).c_str()).c_str());
    }
  }

  /// Needs no GIL.
  [[nodiscard]] PictureReader open(const PictureLimits& limits) const {
    return contents ? PictureReader(contents->bytes(), limits) : PictureReader::open(path, limits);
  }

  std::filesystem::path path;
  std::optional<View> contents;
};

}  // namespace infer::python
