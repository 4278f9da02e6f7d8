// The optional codecs' libraries are loaded by the first picture that needs them: together they
// take longer to load than the rest of the program takes to start.
#pragma once

#include <string_view>

#include "base/error.h"
#include "base/os/library.h"

namespace infer {

/// The single instance of a struct that imports a library's functions. A library that is missing is
/// the picture's error.
template <typename Library>
const Library& loaded() {
  try {
    static const Library library;
    return library;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;
    fail(ErrorCode::bad_image, "{} pictures need a library that cannot be loaded: {}",
         Library::format, error.what());
  }
}

template <typename Library>
void load() {
  loaded<Library>();
}

}  // namespace infer
