#pragma once

#include "support/model_builder.h"

namespace infer::test {

/// A branching network of a few dozen nodes, with all that the passes rewrite, in any mixture.
ModelBuilder random_graph(unsigned seed);

}  // namespace infer::test
