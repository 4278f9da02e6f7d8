// The models' scores for the good and bad pictures, and the file that stores them.
#pragma once

#include <string>
#include <vector>

#include "infer/moderator.h"

namespace infer::cli {

struct Evidence {
  struct Picture {
    std::string file;
    bool is_bad = false;
    Observation observation{};
  };

  std::vector<Juror> models{};
  std::vector<std::string> digests{};  ///< Of each model. Empty where a stored file has none.
  Policy policy{};                     ///< The settled one under which it was gathered.
  std::vector<Picture> pictures{};
};

/// Whether the file starts as stored results do.
bool holds_evidence(const std::string& path);

/// Throws bad_config, with the line at fault.
Evidence read_evidence(const std::string& path);

std::string to_text(const Evidence& evidence);

}  // namespace infer::cli
