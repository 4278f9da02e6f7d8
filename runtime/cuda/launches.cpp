#include "cuda/launches.h"

#include <algorithm>

#include "cuda/launching.h"
#include "graph/tensor_type.h"

namespace infer::cuda {
namespace {

/// The last array is written, so its rows must be dense. The others may be gathered.
template <typename T, std::size_t N>
bool in_rows_of_packs(const StridedLoop<N>& loop, const std::array<void*, N>& arrays) {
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
Window<T> window_of(Elements elements, const Work& work, int64_t packs, void* input, void* output) {
  return {as<T>(input),  output_at<T>(elements, output), slide_of(work.y),         slide_of(work.x),
          narrow(packs), narrow(work.input_pitch),       narrow(work.output_pitch)};
}

bool is_square(const Axis& y, const Axis& x, int64_t size) {
  return y.kernel == size && x.kernel == size;
}

/// Calls `make.operator()<Merge>()`.
template <typename Make>
Enqueue with_merge(bool takes_largest, const Make& make) {
  return takes_largest ? make.template operator()<Largest>() : make.template operator()<Sum>();
}

/// A window that covers its input once is a reduction over the pixels.
std::optional<Reduction> as_reduction(const Pooling& work) {
  const auto covers = [](const Axis& axis) {
    return axis.output == 1 && axis.kernel == axis.input && axis.dilation == 1 &&
           axis.pad_before == 0;
  };
  if (!covers(work.y) || !covers(work.x)) return std::nullopt;
  const int64_t pixels = work.y.input * work.x.input;
  return Reduction{
      work.kind == Pooling::Kind::max ? Reduction::Kind::maximum : Reduction::Kind::mean,
      {{work.batch, pixels, work.channels},
       {Shape{pixels * work.input_pitch, work.input_pitch, 1}, Shape{work.output_pitch, 0, 1}}},
      work.batch * work.channels,
      pixels};
}

}  // namespace

Enqueue depthwise(Elements elements, const Convolution& work, const ConvolutionData& data,
                  float input_ceiling) {
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({data.input, data.output, data.residual},
                       {work.groups, work.input_pitch, work.output_pitch,
                        data.residual != nullptr ? work.residual_pitch : 0});
  };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    const auto threads = [&](int pixels) {
      return narrow(work.batch * work.y.output * divide_up(work.x.output, pixels) * work.groups /
                    N);
    };
    const auto make = [&]<int... Form>() {
      using Body = Depthwise<T, N, Form...>;
      return launching(Body{threads(Body::pixels),
                            window_of<T>(elements, work, work.groups / N, data.input, data.output),
                            as<T>(data.filter), as<T>(data.bias), as<T>(data.residual),
                            narrow(work.residual_pitch), input_ceiling, work.activation});
    };
    if constexpr (N > 1) {
      const auto of_size = [&]<int Size>() {
        // Sharing loads between pixels pays only while threads remain for every multiprocessor.
        const bool shares = work.x.dilation == 1 && threads(1) >= busy_threads;
        if (shares && work.x.stride == 1) return make.template operator()<Size, 4, 1>();
        if (shares && work.x.stride == 2) return make.template operator()<Size, 2, 2>();
        return make.template operator()<Size>();
      };
      if (is_square(work.y, work.x, 3)) return of_size.template operator()<3>();
      if (is_square(work.y, work.x, 5)) return of_size.template operator()<5>();
    }
    return make.template operator()<>();
  });
}

Enqueue pool(Elements elements, const Pooling& work, void* input, void* output) {
  if (const auto whole = as_reduction(work)) return reduction(elements, *whole, input, output);
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({input, output}, {work.channels, work.input_pitch, work.output_pitch});
  };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    const int packs = narrow(work.batch * work.y.output * work.x.output * work.channels / N);
    const Window<T> window = window_of<T>(elements, work, work.channels / N, input, output);
    const bool counts_padding = work.kind == Pooling::Kind::padded_average;
    return with_merge(work.kind == Pooling::Kind::max, [&]<typename Merge>() {
      if constexpr (N > 1) {
        if (is_square(work.y, work.x, 3)) {
          return launching(Pool<T, N, Merge, 3>{packs, {packs, 1, 1}, window, counts_padding});
        }
      }
      const Team team = Team::of(packs, narrow(work.y.kernel * work.x.kernel), N * sizeof(T));
      return launching(Pool<T, N, Merge>{narrow(team.threads()), team, window, counts_padding});
    });
  });
}

Enqueue epilogue(Elements elements, const EpilogueWork& work) {
  if (work.input == work.output && work.bias == nullptr && work.residual == nullptr &&
      work.activation.kind == Activation::Kind::none) {
    return in_sequence({});
  }
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({work.input, work.output, work.residual, work.bias},
                       {work.bias != nullptr ? work.columns : work.count});
  };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    return launching(Epilogue<T, N>{
        narrow(work.count / N), as<T>(work.input), output_at<T>(elements, work.output),
        work.activation, as<T>(work.residual), as<T>(work.bias), work.bias_scale,
        narrow(work.columns), narrow(work.bias_strides.row), narrow(work.bias_strides.column)});
  });
}

Enqueue convolution_tail(Elements elements, const Convolution& work, const ConvolutionData& data) {
  const int64_t channels = work.groups * work.group_outputs;
  return epilogue(elements, {work.batch * work.y.output * work.x.output * channels, data.output,
                             data.output, work.activation, data.residual, data.bias, channels});
}

Enqueue watch_halves(int* alarm, int64_t count, void* halves) {
  const auto make = [&]<int N>() {
    return launching(Watch<N>{narrow(divide_up(count / N, Watch<N>::depth)), as<Half>(halves),
                              narrow(count / N), alarm});
  };
  return in_packs<Half>({halves}, {count}) ? make.operator()<widest<Half>>() : make.operator()<1>();
}

Enqueue combine(Elements elements, const Arithmetic& work, void* a, void* b, void* output) {
  const auto fits = [&]<typename T>(T) { return in_rows_of_packs<T>(work.loop, {a, b, output}); };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    const auto start = work.loop.at(0);
    return launching(Combine<T, N>{narrow(work.loop.count() / N), as<T>(a, start[0]),
                                   as<T>(b, start[1]), output_at<T>(elements, output, start[2]),
                                   walk_of(work.loop), work.operation, work.activation});
  });
}

Enqueue softmax(Elements elements, const Softmax& work, void* input, void* output) {
  return with_element(elements.precision, [&]<typename T>(T) {
    const Team team = Team::of(narrow(work.outer * work.inner), narrow(work.length),
                               (work.inner > 1 ? 1 : work.length) * int64_t{sizeof(T)});
    return launching(SoftmaxLines<T>{narrow(team.threads()), team, as<T>(input),
                                     output_at<T>(elements, output), narrow(work.length),
                                     narrow(work.inner), work.logarithm});
  });
}

Enqueue reduction(Elements elements, const Reduction& work, void* input, void* output) {
  using Kind = Reduction::Kind;
  const auto is_kept = [](const auto& axis) { return axis.strides[1] != 0; };
  const auto& row = work.loop.row();
  const auto fits = [&]<typename T>(T) {
    return row.strides[0] == 1 && in_rows_of_packs<T>(work.loop, {input, output});
  };
  const float sign = work.kind == Kind::minimum ? -1 : 1;
  const float factor = work.kind == Kind::mean ? 1 / static_cast<float>(work.terms) : sign;
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    const Team team = Team::of(narrow(work.outputs / N), narrow(work.terms),
                               (is_kept(row) ? N : row.length) * int64_t{sizeof(T)});
    return with_merge(
        work.kind == Kind::maximum || work.kind == Kind::minimum, [&]<typename Merge>() {
          return launching(Reduce<T, N, Merge>{
              narrow(team.threads()), team, as<T>(input), output_at<T>(elements, output),
              walk_of(work.loop, is_kept), walk_of(work.loop, std::not_fn(is_kept)),
              narrow(work.terms), sign, factor, work.kind == Kind::euclidean_norm});
        });
  });
}

Enqueue normalization(Elements elements, const Normalization& work, void* input, void* scale,
                      void* bias, void* output) {
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({input, scale, bias, output}, {work.width});
  };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    const int64_t terms = work.length * work.width;
    const Team team = Team::of(narrow(work.outer * work.groups), narrow(terms / N),
                               (work.groups > 1 ? work.width : terms) * int64_t{sizeof(T)});
    return launching(Standardize<T, N>{narrow(team.threads()), team, as<T>(input), as<T>(scale),
                                       as<T>(bias), output_at<T>(elements, output),
                                       narrow(work.length), narrow(work.groups), narrow(work.width),
                                       work.epsilon});
  });
}

Enqueue local_response(Elements elements, const LocalResponse& work, void* input, void* output) {
  return with_element(elements.precision, [&]<typename T>(T) {
    return launching(Inhibit<T>{narrow(work.pixels * work.channels), as<T>(input),
                                output_at<T>(elements, output), narrow(work.channels),
                                narrow(work.before), narrow(work.after), work.bias, work.scale,
                                work.power});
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

Enqueue resampling(Elements elements, const Resampling& work, void* y_table, void* x_table,
                   void* input, void* output) {
  const auto fits = [&]<typename T>(T) { return in_packs<T>({input, output}, {work.inner}); };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    const auto axis = [](const Resampling::Taps& taps, void* table) {
      return typename Resample<T, N>::Taps{as<float>(table), narrow(taps.input),
                                           narrow(taps.output), narrow(taps.count)};
    };
    return launching(
        Resample<T, N>{narrow(work.outer * work.y.output * work.x.output * work.inner / N),
                       as<T>(input), output_at<T>(elements, output), axis(work.y, y_table),
                       axis(work.x, x_table), narrow(work.inner)});
  });
}

Enqueue copy(Elements elements, std::span<const Rearrangement::Copy> copies,
             std::span<void* const> inputs, std::span<void* const> outputs) {
  const auto fits = [&]<typename T>(T) {
    return std::ranges::all_of(copies, [&](const Rearrangement::Copy& part) {
      return in_rows_of_packs<T>(part.loop, {inputs[part.input], outputs[part.output]});
    });
  };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    std::vector<Enqueue> launches;
    for (std::size_t next = 0; next < copies.size();) {
      Copy<T, N> body{};
      body.alarm = elements.alarm;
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

Enqueue to_floats(int64_t count, void* halves, void* floats) {
  return launching(
      Outlet{narrow(divide_up(count, Outlet::width)), as<Half>(halves), as<float>(floats)});
}

Enqueue in_sequence(std::vector<Enqueue> parts) {
  return [parts = std::move(parts)](const Queue& queue) {
    for (const Enqueue& part : parts) part(queue);
  };
}

}  // namespace infer::cuda
