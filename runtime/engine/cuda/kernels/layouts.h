// Changes of layout and type: at the ends of a run, and around a convolution.
#pragma once

#include "engine/cuda/kernels/activate.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit an int.
namespace infer::cuda {

inline constexpr int most_intake_channels = 4;

/// Turns an uploaded input into the tensor that the first layer reads: widened, scaled and shifted
/// by channel, and channels-last. Both arrays are padded to whole packs.
template <typename From, typename T, bool Planar>
struct Intake {
  static constexpr int width = widest<T>;

  int threads;
  const From* input;
  T* output;
  int* alarm;  ///< Or null, if a NaN is safe in the plan.
  int count, channels, pixels;
  float scales[most_intake_channels];
  float shifts[most_intake_channels];

  INFER_KERNEL void operator()(int thread) const {
    const int first = thread * width;
    int image = first;
    const int first_channel = peel(image, channels);
    Pack<width> pack;
    if constexpr (Planar) {
      Aligned<From, 1> fetched[width];
      int pixel = peel(image, pixels);
      int channel = first_channel;
      INFER_UNROLL
      for (int i = 0; i < width; ++i) {
        fetched[i] =
            fetch<1>(input, (image * channels + channel) * pixels + pixel, first + i < count);
        pixel += advance(channel, channels) ? 1 : 0;
        image += pixel == pixels ? 1 : 0;
        pixel = pixel == pixels ? 0 : pixel;
      }
      pack = Pack<width>::of([&](int i) { return unpack(fetched[i]).lanes[0]; });
    } else {
      pack = load<width>(input + first);
    }
    int channel = first_channel;
    INFER_UNROLL
    for (int i = 0; i < width; ++i) {
      const float value = pack.lanes[i] * pick(scales, channel) + pick(shifts, channel);
      pack.lanes[i] = first + i < count ? value : 0;
      advance(channel, channels);
    }
    if (alarm != nullptr) watch<T>(alarm, pack);
    store(output + first, pack);
  }

  /// Returns whether `index` has wrapped around.
  static INFER_KERNEL bool advance(int& index, int length) {
    index = index + 1 == length ? 0 : index + 1;
    return index == 0;
  }

  /// `values[channel]` by selects. Indexing would serialise a warp's reads of constant memory.
  static INFER_KERNEL float pick(const float* values, int channel) {
    float value = values[0];
    INFER_UNROLL
    for (int i = 1; i < most_intake_channels; ++i) value = channel == i ? values[i] : value;
    return value;
  }
};

/// From an output to floats in host memory. Both arrays are padded to whole packs.
template <typename T>
struct Outlet {
  static constexpr int width = widest<float>;

  int threads;
  const T* input;
  float* output;
  int count;
  int* alarm;  ///< Or null. A run's last kernel moves the alarm to the host, and so resets it.
  int* host_alarm;

  INFER_KERNEL void operator()(int thread) const {
    const int first = thread * width;
    const bool moves_alarm = thread == 0 && alarm != nullptr;
    const int raised = moves_alarm ? *alarm : 0;
    if (first < count) store(output + first, load<width>(input + first));
    if (!moves_alarm) return;
    *host_alarm = raised;
    *alarm = 0;
  }
};

// In Stage and Unstage, neighbouring threads take neighbouring pixels, so a plane is read or
// written in whole cache lines. Each thread takes this many channels: a 32-byte sector of floats.
inline constexpr int staged_channels = 8;

/// Copies channels-last images into larger ones, with zeros around them and in any further
/// channels, and with the channels last or in planes. Channels move `N` at a time.
template <typename T, int N>
struct Stage {
  struct Size {
    int rows, columns, channels;
  };

  int threads;
  const T* input;
  T* output;
  Size from, to;
  int input_pitch;
  int top, left;
  bool planar;

  INFER_KERNEL void operator()(int thread) const {
    const int plane = to.rows * to.columns;
    const int pixel = peel(thread, plane);
    const int first =
        peel(thread, (to.channels + staged_channels - 1) / staged_channels) * staged_channels;
    const int image = thread;
    const int y = pixel / to.columns - top;
    const int x = pixel % to.columns - left;
    const bool is_inside = y >= 0 && y < from.rows && x >= 0 && x < from.columns;
    const int source = is_inside ? ((image * from.rows + y) * from.columns + x) * input_pitch : 0;

    Aligned<T, N> fetched[staged_channels / N];
    INFER_UNROLL
    for (int i = 0; i < staged_channels; i += N) {
      fetched[i / N] = fetch<N>(input, source + first + i, is_inside && first + i < from.channels);
    }
    INFER_UNROLL
    for (int i = 0; i < staged_channels; i += N) {
      if (first + i >= to.channels) break;
      const Pack<N> pack = unpack(fetched[i / N]);
      if (!planar) {
        store(output + ((image * plane + pixel) * to.channels + first + i), pack);
        continue;
      }
      INFER_UNROLL
      for (int k = 0; k < N; ++k) {
        output[(image * to.channels + first + i + k) * plane + pixel] =
            static_cast<T>(pack.lanes[k]);
      }
    }
  }
};

/// `activation(input + bias + residual)`. The input is planar, and the rest are channels-last.
template <typename T, int N>
struct Unstage {
  int threads;
  const T* input;
  const T* bias;
  const T* residual;  ///< Or null.
  Output<T> output;
  int plane, channels, output_pitch, residual_pitch;
  Activation activation;

  INFER_KERNEL void operator()(int thread) const {
    const int pixel = peel(thread, plane);
    const int first =
        peel(thread, (channels + staged_channels - 1) / staged_channels) * staged_channels;
    const int image = thread;
    const int row = image * plane + pixel;

    Aligned<T, 1> products[staged_channels];
    Aligned<T, N> shifts[staged_channels / N];
    Aligned<T, N> addends[staged_channels / N];
    INFER_UNROLL
    for (int i = 0; i < staged_channels; ++i) {
      const bool exists = first + i < channels;
      const int channel = exists ? first + i : first;
      products[i] = fetch<1>(input, (image * channels + channel) * plane + pixel, exists);
      if (i % N != 0) continue;
      shifts[i / N] = fetch<N>(bias, channel, exists);
      addends[i / N] =
          fetch<N>(residual, row * residual_pitch + channel, exists && residual != nullptr);
    }
    const auto sums = Pack<staged_channels>::of([&](int i) {
      return unpack(products[i]).lanes[0] + unpack(shifts[i / N]).lanes[i % N] +
             unpack(addends[i / N]).lanes[i % N];
    });
    output.check(sums);
    const Pack<staged_channels> results = activate(activation, sums);
    INFER_UNROLL
    for (int i = 0; i < staged_channels; i += N) {
      if (first + i >= channels) break;
      output.put(row * output_pitch + first + i, results.template part<N>(i));
    }
  }
};

}  // namespace infer::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
