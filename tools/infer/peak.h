#pragma once

namespace infer::cli {

/// Measures the most float32 GFLOP/s that one core can do, on its widest vectors. Takes 0.1 s.
double measure_core_peak();

}  // namespace infer::cli
