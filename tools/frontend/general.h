#pragma once

#include "options/option.h"

namespace infer::cli {

/// What every command takes, besides the library's options.
struct General {
  bool json = false;
  bool quiet = false;
  bool verbose = false;
};

options::Table general_flags(General& general);

}  // namespace infer::cli
