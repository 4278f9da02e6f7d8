// The products of int16 on their own: staging, packing and the tile, against the bound on their
// error that the design promises.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "base/float_mode.h"
#include "support/narrow_sets.h"

namespace infer::test {
namespace {

using cpu::Element;
using Entries = std::function<float(int64_t line, int64_t term)>;

/// Multiplies `pixels` rows by `outputs` columns. Each sum must be within what rounding every term
/// by half a step can cost, where a row or a column is at least 32,700 steps long.
void check(const cpu::ProductKernels& kernels, int64_t pixels, int64_t depth, int64_t outputs,
           const Entries& input, const Entries& weight) {
  SCOPED_TRACE(testing::Message() << kernels.name << ": " << pixels << "x" << depth << "x"
                                  << outputs);
  const int64_t width = kernels.tile_channels;
  const int64_t words = divide_up(depth, 2);
  const int64_t panel_size = (cpu::header_rows(Element::int16) + words) * width;
  const std::vector<float> factors(depth, 1);
  std::vector<float> x(pixels * depth);
  std::vector<float> w(outputs * depth);
  for (int64_t i = 0; i < std::ssize(x); ++i) x[i] = input(i / depth, i % depth);
  for (int64_t i = 0; i < std::ssize(w); ++i) w[i] = weight(i / depth, i % depth);
  std::vector<float> y(pixels * outputs);
  {
    const FloatMode mode(FloatMode::Denormals::flushed);
    std::vector<float> panels(divide_up(outputs, width) * panel_size);
    for (int64_t first = 0; first < outputs; first += width) {
      std::vector<float> rows(depth * width);
      for (int64_t i = 0; i < depth * std::min(width, outputs - first); ++i)
        rows[i % depth * width + i / depth] = w[first * depth + i];
      kernels.pack(depth, rows.data(), factors.data(),
                   reinterpret_cast<std::byte*>(&panels[first / width * panel_size]));
    }
    std::vector<std::byte> staged(pixels * cpu::staged_row_bytes(depth), std::byte{0x7F});
    const cpu::Target rows{staged.data(), cpu::staged_row_bytes(depth), Element::int16};
    kernels.stage({.pixels = pixels,
                   .input = cpu::source(x.data(), depth),
                   .run_length = depth,
                   .factors = factors.data(),
                   .output = rows});
    kernels.product({.pixels = pixels,
                     .channels = outputs,
                     .input = {rows.data, rows.stride, rows.element},
                     .run_length = words,
                     .panels = {reinterpret_cast<const std::byte*>(panels.data())},
                     .epilogue = {cpu::target(y.data(), outputs)}});
  }
  const double step = std::sqrt(static_cast<double>(depth)) / 2 / 32'700;
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    double sum = 0;
    double x_squares = 0;
    double w_squares = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const double a = x[i / outputs * depth + k];
      const double b = w[i % outputs * depth + k];
      sum += a * b;
      x_squares += a * a;
      w_squares += b * b;
    }
    if (!std::isfinite(sum)) {
      ASSERT_TRUE(std::isnan(y[i])) << i;
    } else {
      ASSERT_NEAR(y[i], sum, std::sqrt(x_squares * w_squares) * (2 * step + step * step + 1e-6))
          << i;
    }
  }
}

class Int16Kernels : public testing::Test {
 protected:
  void SetUp() override {
    for (const cpu::KernelSet& set : sets_with_int16())
      all_.push_back(set.products_for(Element::int16));
    if (all_.empty()) GTEST_SKIP() << "this processor has no products of int16";
  }

  std::vector<const cpu::ProductKernels*> all_;
  std::mt19937 random_;
  const Entries noise_ = [&](int64_t, int64_t) {
    return std::normal_distribution<float>()(random_);
  };
};

TEST_F(Int16Kernels, StayWithinTheirBoundAtAndAroundTheTile) {
  for (const cpu::ProductKernels* kernels : all_) {
    const int64_t width = kernels->tile_channels;
    for (int64_t pixels = 1; pixels <= 2 * kernels->tile_pixels + 1; ++pixels) {
      for (const int64_t outputs :
           {int64_t{1}, width / 2, width - 1, width, width + 1, 3 * width + 2}) {
        for (const int64_t depth : {1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 49, 130})
          check(*kernels, pixels, depth, outputs, noise_, noise_);
      }
    }
  }
}

// A row that is parallel to a column gives the largest sum that there is.
TEST_F(Int16Kernels, CannotOverflow) {
  const std::vector<Entries> patterns{
      [](int64_t line, int64_t) { return line % 2 == 0 ? 1.0F : -1.0F; },
      [](int64_t line, int64_t term) { return term <= line % 5 ? -3.0F : 0.0F; },
      [](int64_t line, int64_t term) { return (term + line) % 2 == 0 ? 0.7F : -0.7F; },
      [](int64_t, int64_t term) { return static_cast<float>(term % 11); }};
  for (const cpu::ProductKernels* kernels : all_) {
    for (const int64_t depth : {1, 2, 3, 4, 5, 64, 577, 4608, 30'000, 32'768}) {
      for (const Entries& pattern : patterns) check(*kernels, 9, depth, 5, pattern, pattern);
    }
  }
}

TEST_F(Int16Kernels, TakeRowsAndColumnsOfAnySizeSideBySide) {
  constexpr float sizes[] = {0, 1e-30F, 1e-20F, 1e-12F, 1, 1e12F, 1e19F, 1e30F};
  const Entries of_any_size = [&](int64_t line, int64_t term) {
    return sizes[line % 8] * noise_(line, term);
  };
  const Entries largest = [](int64_t, int64_t) { return std::numeric_limits<float>::max(); };
  for (const cpu::ProductKernels* kernels : all_) {
    check(*kernels, 19, 70, 20, of_any_size, noise_);
    check(*kernels, 3, 70, 20, noise_, of_any_size);
    check(*kernels, 9, 70, 3, largest, [](int64_t, int64_t) { return 1e-3F; });
  }
}

TEST_F(Int16Kernels, MakeNaNOfWhatIsNotFiniteAndOfNothingElse) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const cpu::ProductKernels* kernels : all_) {
    for (const float bad : {infinity, -infinity, std::numeric_limits<float>::quiet_NaN()}) {
      const Entries spoilt = [&](int64_t line, int64_t term) {
        return line % 3 == 1 && term == line * 7 % 37 ? bad : noise_(line, term);
      };
      check(*kernels, 20, 37, 40, spoilt, noise_);
      check(*kernels, 2, 37, 40, noise_, spoilt);
    }
  }
}

}  // namespace
}  // namespace infer::test
