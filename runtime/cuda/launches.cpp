#include "cuda/launches.h"

#include <algorithm>
#include <cstdint>

#include "cuda/element.h"
#include "cuda/kernels/kernel.h"
#include "graph/tensor_type.h"

namespace infer::cuda {
namespace {

Enqueue launching(const Kernel& kernel) {
  return [kernel](const Queue& queue) { check(launch(kernel, queue.stream), "launch a kernel"); };
}

template <typename T>
T* as(void* address, int64_t offset = 0) {
  return static_cast<T*>(address) + offset;
}

/// Whether these arrays can be walked in whole packs, given the sizes that offsets are made of.
template <typename T>
bool in_packs(std::initializer_list<const void*> arrays, std::initializer_list<int64_t> sizes) {
  const auto is_aligned = [](const void* array) {
    return reinterpret_cast<std::uintptr_t>(array) % (widest<T> * sizeof(T)) == 0;
  };
  return std::ranges::all_of(arrays, is_aligned) &&
         std::ranges::all_of(sizes, [](int64_t size) { return size % widest<T> == 0; });
}

/// The last array is written, so its rows must be dense. The others may be gathered.
template <typename T, std::size_t N>
bool in_packs(const StridedLoop<N>& loop, const std::array<void*, N>& arrays) {
  const auto& row = loop.row();
  bool fits = row.strides[N - 1] == 1;
  for (std::size_t i = 0; i < N; ++i) {
    if (row.strides[i] != 1) continue;
    fits = fits && in_packs<T>({as<T>(arrays[i], loop.at(0)[i])}, {row.length});
    for (const auto& axis : loop.dimensions()) {
      fits = fits && (&axis == &row || in_packs<T>({}, {axis.strides[i]}));
    }
  }
  return fits;
}

/// The kernel from `make.operator()<T, N>()`, where N is one or, if `fits(T{})`, the widest.
template <typename Fits, typename Make>
Enqueue widest_kernel(Precision precision, const Fits& fits, const Make& make) {
  return with_element(precision, [&]<typename T>(T zero) {
    return fits(zero) ? make.template operator()<T, widest<T>>() : make.template operator()<T, 1>();
  });
}

template <std::size_t N, typename Keep>
Walk<N> walk_of(const StridedLoop<N>& loop, const Keep& keep) {
  Walk<N> walk{};
  for (auto axis = loop.dimensions().rbegin(); axis != loop.dimensions().rend(); ++axis) {
    if (!keep(*axis)) continue;
    for (std::size_t i = 0; i < N; ++i) walk.strides[walk.rank].of[i] = narrow(axis->strides[i]);
    walk.lengths[walk.rank++] = narrow(axis->length);
  }
  return walk;
}

template <std::size_t N>
Walk<N> walk_of(const StridedLoop<N>& loop) {
  static_assert(Walk<N>::max_rank == max_rank);
  return walk_of(loop, [](const auto& /*axis*/) { return true; });
}

Slide slide_of(const Axis& axis) {
  narrow(axis.pad_before + axis.input + axis.pad_after + 4 * axis.stride);  // The farthest tap.
  return {narrow(axis.input),    narrow(axis.output),   narrow(axis.kernel),
          narrow(axis.stride),   narrow(axis.dilation), narrow(axis.pad_before),
          narrow(axis.pad_after)};
}

template <typename T, typename Work>
Window<T> window_of(const Work& work, int64_t packs, void* input, void* output) {
  return {as<T>(input),
          as<T>(output),
          slide_of(work.y),
          slide_of(work.x),
          narrow(packs),
          narrow(work.input_pitch),
          narrow(work.output_pitch)};
}

}  // namespace

Enqueue depthwise(Precision precision, const Convolution& work, const ConvolutionData& data,
                  float input_ceiling) {
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({data.input, data.output, data.residual},
                       {work.groups, work.input_pitch, work.output_pitch,
                        data.residual != nullptr ? work.residual_pitch : 0});
  };
  return widest_kernel(precision, fits, [&]<typename T, int N>() {
    const auto make = [&]<int Width, int Stride>() {
      using Body = Depthwise<T, N, Width, Stride>;
      const int64_t runs = work.batch * work.y.output * divide_up(work.x.output, Body::pixels);
      return launching(Body{narrow(runs * work.groups / N),
                            window_of<T>(work, work.groups / N, data.input, data.output),
                            as<T>(data.filter), as<T>(data.bias), as<T>(data.residual),
                            narrow(work.residual_pitch), input_ceiling, work.activation});
    };
    if constexpr (N > 1) {
      const auto is = [&](int64_t width, int64_t stride) {
        return work.x.kernel == width && work.x.stride == stride && work.x.dilation == 1;
      };
      if (is(3, 1)) return make.template operator()<3, 1>();
      if (is(3, 2)) return make.template operator()<3, 2>();
      if (is(5, 1)) return make.template operator()<5, 1>();
      if (is(5, 2)) return make.template operator()<5, 2>();
    }
    return make.template operator()<0, 0>();
  });
}

Enqueue pool(Precision precision, const Pooling& work, void* input, void* output) {
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({input, output}, {work.channels, work.input_pitch, work.output_pitch});
  };
  return widest_kernel(precision, fits, [&]<typename T, int N>() {
    const auto make = [&]<int Team>() {
      const int64_t packs = work.batch * work.y.output * work.x.output * work.channels / N;
      return launching(Pool<T, N, Team>{
          narrow(packs * Team), window_of<T>(work, work.channels / N, input, output),
          work.kind == Pooling::Kind::max, work.kind == Pooling::Kind::padded_average});
    };
    const int taps = narrow(work.y.kernel * work.x.kernel);
    if constexpr (N > 1) {
      if (taps >= warp_size) return make.template operator()<warp_size>();
    }
    return make.template operator()<1>();
  });
}

Enqueue epilogue(Precision precision, const EpilogueWork& work) {
  if (work.input == work.output && work.bias == nullptr && work.residual == nullptr &&
      work.activation.kind == Activation::Kind::none) {
    return in_sequence({});
  }
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({work.input, work.output, work.residual, work.bias},
                       {work.bias != nullptr ? work.columns : work.count});
  };
  return widest_kernel(precision, fits, [&]<typename T, int N>() {
    return launching(Epilogue<T, N>{
        narrow(work.count / N), as<T>(work.input), as<T>(work.output), work.activation,
        as<T>(work.residual), as<T>(work.bias), work.bias_scale, narrow(work.columns),
        narrow(work.bias_strides.row), narrow(work.bias_strides.column)});
  });
}

Enqueue combine(Precision precision, const Arithmetic& work, void* a, void* b, void* output) {
  const auto fits = [&]<typename T>(T) { return in_packs<T>(work.loop, {a, b, output}); };
  return widest_kernel(precision, fits, [&]<typename T, int N>() {
    const auto start = work.loop.at(0);
    return launching(Combine<T, N>{narrow(work.loop.count() / N), as<T>(a, start[0]),
                                   as<T>(b, start[1]), as<T>(output, start[2]), walk_of(work.loop),
                                   work.operation, work.activation});
  });
}

Enqueue softmax(Precision precision, const Softmax& work, void* input, void* output) {
  return with_element(precision, [&]<typename T>(T) {
    return launching(SoftmaxLines<T>{narrow(work.outer * work.inner * warp_size), as<T>(input),
                                     as<T>(output), narrow(work.length), narrow(work.inner),
                                     work.logarithm});
  });
}

Enqueue reduction(Precision precision, const Reduction& work, void* input, void* output) {
  using Kind = Reduction::Kind;
  return with_element(precision, [&]<typename T>(T) {
    return launching(
        Reduce<T>{narrow(work.outputs * warp_size), as<T>(input), as<T>(output),
                  walk_of(work.loop, [](const auto& axis) { return axis.strides[1] != 0; }),
                  walk_of(work.loop, [](const auto& axis) { return axis.strides[1] == 0; }),
                  narrow(work.terms), static_cast<float>(work.kind == Kind::mean ? work.terms : 1),
                  work.kind == Kind::maximum   ? 1
                  : work.kind == Kind::minimum ? -1
                                               : 0,
                  work.kind == Kind::euclidean_norm});
  });
}

Enqueue normalization(Precision precision, const Normalization& work, void* input, void* scale,
                      void* bias, void* output) {
  return with_element(precision, [&]<typename T>(T) {
    return launching(Standardize<T>{narrow(work.outer * work.groups * warp_size), as<T>(input),
                                    as<T>(scale), as<T>(bias), as<T>(output), narrow(work.length),
                                    narrow(work.groups), narrow(work.width), work.epsilon});
  });
}

Enqueue local_response(Precision precision, const LocalResponse& work, void* input, void* output) {
  return with_element(precision, [&]<typename T>(T) {
    return launching(Inhibit<T>{narrow(work.pixels * work.channels), as<T>(input), as<T>(output),
                                narrow(work.channels), narrow(work.before), narrow(work.after),
                                work.bias, work.scale, work.power});
  });
}

Tensor table_of(const Resampling::Taps& taps) {
  if (taps.input > int64_t{1} << 24U) {  // Where floats stop holding every integer.
    fault(Fault::Kind::lasting, "the GPU cannot resize an axis of {}", taps.input);
  }
  std::vector<float> table;
  for (std::size_t i = 0; i < taps.indices.size(); ++i) {
    table.insert(table.end(), {static_cast<float>(taps.indices[i]), taps.weights[i]});
  }
  narrow(std::ssize(table));
  return make_vector(table);
}

Enqueue resampling(Precision precision, const Resampling& work, void* y_table, void* x_table,
                   void* input, void* output) {
  const auto fits = [&]<typename T>(T) { return in_packs<T>({input, output}, {work.inner}); };
  return widest_kernel(precision, fits, [&]<typename T, int N>() {
    const auto axis = [](const Resampling::Taps& taps, void* table) {
      return typename Resample<T, N>::Taps{as<float>(table), narrow(taps.input),
                                           narrow(taps.output), narrow(taps.count)};
    };
    return launching(Resample<T, N>{
        narrow(work.outer * work.y.output * work.x.output * work.inner / N), as<T>(input),
        as<T>(output), axis(work.y, y_table), axis(work.x, x_table), narrow(work.inner)});
  });
}

Enqueue copy(Precision precision, std::span<const Rearrangement::Copy> copies,
             std::span<void* const> inputs, std::span<void* const> outputs) {
  const auto fits = [&]<typename T>(T) {
    return std::ranges::all_of(copies, [&](const Rearrangement::Copy& part) {
      return in_packs<T>(part.loop, {inputs[part.input], outputs[part.output]});
    });
  };
  return widest_kernel(precision, fits, [&]<typename T, int N>() {
    std::vector<Enqueue> launches;
    for (std::size_t next = 0; next < copies.size();) {
      Copy<T, N> body{};
      for (int used = 0; used < body.max_parts && next < copies.size(); ++next) {
        const Rearrangement::Copy& part = copies[next];
        const auto start = part.loop.at(0);
        const int threads = narrow(part.loop.count() / N);
        body.parts[used++] = {threads, as<T>(inputs[part.input], start[0]),
                              as<T>(outputs[part.output], start[1]), walk_of(part.loop)};
        body.threads = narrow(int64_t{body.threads} + threads);
      }
      if (body.threads > 0) launches.push_back(launching(body));
    }
    return in_sequence(std::move(launches));
  });
}

Enqueue to_halves(int64_t count, void* floats, void* halves) {
  using Body = Convert<float, Half>;
  return launching(
      Body{narrow(divide_up(count, Body::width)), as<float>(floats), as<Half>(halves)});
}

Enqueue to_floats(int64_t count, void* halves, void* floats) {
  using Body = Convert<Half, float>;
  return launching(
      Body{narrow(divide_up(count, Body::width)), as<Half>(halves), as<float>(floats)});
}

Enqueue in_sequence(std::vector<Enqueue> parts) {
  return [parts = std::move(parts)](const Queue& queue) {
    for (const Enqueue& part : parts) part(queue);
  };
}

}  // namespace infer::cuda
