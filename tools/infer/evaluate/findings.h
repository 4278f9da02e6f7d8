// What `infer evaluate` has to say, as text, as JSON and as a page.
#pragma once

#include "evaluate/tuning.h"

namespace infer::cli {

struct Disagreement {
  const Evidence::Picture* picture;
  Verdict verdict;
  Verdict other;
};

struct Rival {
  Tally tally;
  std::size_t shared = 0;  ///< The pictures that both sides have.
  std::vector<Disagreement> disagreements{};
};

struct Evaluation {
  Trial trial;
  std::optional<Tuning> tuning{};
  std::optional<Rival> rival{};
};

void print_as_text(const Evaluation& evaluation);
void print_as_json(const Evaluation& evaluation);

/// It needs no other file. Its small pictures are made from those files that have not changed.
std::string report_page(const Evidence& evidence, const Policy& policy,
                        const PictureLimits& limits);

/// Whether the file starts as such a page does.
bool is_report_page(const std::string& path);

}  // namespace infer::cli
