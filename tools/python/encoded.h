#pragma once

#include <fmt/core.h>

#include "arrays.h"

namespace infer::python {

/// A file, as its path, its contents or an object with `read`.
struct Encoded {
  Encoded(nb::handle picture, const PictureLimits& limits) {
    if (PyObject_CheckBuffer(picture.ptr()) != 0) {
      contents.emplace(picture);
    } else if (nb::isinstance<nb::str>(picture) || nb::hasattr(picture.type(), "__fspath__")) {
      // Not by a cast alone, which would clear what a signal's handler raises meanwhile.
      path = nb::cast<std::filesystem::path>(call("os", "fspath", picture));
    } else if (nb::hasattr(picture, "read")) {
      contents.emplace(call("infer._pictures", "read_file", picture, limits.file_bytes));
    } else {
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
