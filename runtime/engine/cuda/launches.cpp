#include "engine/cuda/launches.h"

#include <algorithm>

#include "engine/cuda/launching.h"
#include "engine/graph/tensor_type.h"

namespace infer::cuda {
namespace {

/// Whether the loop's rows can be processed in whole packs. The last array is written, so its rows
/// must be dense. The other arrays may be strided.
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

bool is_square(const Axis& y, const Axis& x, int64_t size) {
  return y.kernel == size && x.kernel == size;
}

/// Calls `make.operator()<Merge>()`.
template <typename Make>
Launches with_merge(bool takes_largest, const Make& make) {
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

std::map<int, Launches> depthwise(Elements elements, const Convolution& work,
                                  const ConvolutionData& data, float input_ceiling) {
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({data.input, data.output, data.residual},
                       {work.groups, work.input_pitch, work.output_pitch,
                        data.residual != nullptr ? work.residual_pitch : 0});
  };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    std::map<int, Launches> forms;
    const auto add = [&]<int... Form>() {
      using Body = Depthwise<T, N, Form...>;
      const int64_t row_threads = divide_up(work.x.output, Body::pixels) * work.groups / N;
      forms[Body::pixels] =
          launching(Body{narrow(work.batch * work.y.output * row_threads),
                         window_of<T>(elements, work, work.groups / N, data.input, data.output),
                         as<T>(data.filter), as<T>(data.bias), as<T>(data.residual),
                         narrow(work.residual_pitch), input_ceiling, work.activation});
    };
    if constexpr (N > 1) {
      const auto add_if_square = [&]<int Size>() {
        if (!is_square(work.y, work.x, Size)) return;
        add.template operator()<Size>();
        if (work.x.dilation == 1 && work.x.stride == 1) add.template operator()<Size, 4, 1>();
        if (work.x.dilation == 1 && work.x.stride == 2) add.template operator()<Size, 2, 2>();
      };
      add_if_square.template operator()<3>();
      add_if_square.template operator()<5>();
    }
    if (forms.empty()) add.template operator()<>();
    return forms;
  });
}

Launches pool(Elements elements, const Pooling& work, void* input, void* output) {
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

Launches epilogue(Elements elements, const EpilogueWork& work) {
  if (work.input == work.output && work.bias == nullptr && work.residual == nullptr &&
      work.activation.kind == Activation::Kind::none) {
    return {};
  }
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({work.input, work.output, work.residual, work.bias},
                       {work.pixels.channels, work.pixels.pitch, work.residual_pitch});
  };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    return launching(
        Epilogue<T, N>{narrow(work.pixels.count * work.pixels.channels / N), as<T>(work.input),
                       output_at<T>(elements, work.output), work.activation, as<T>(work.residual),
                       as<T>(work.bias), work.bias_scale, narrow(work.pixels.channels),
                       narrow(work.pixels.pitch), narrow(work.residual_pitch),
                       narrow(work.bias_strides.row), narrow(work.bias_strides.column)});
  });
}

Launches convolution_tail(Elements elements, const Convolution& work, const ConvolutionData& data) {
  const EpilogueWork tail{.pixels = {work.batch * work.y.output * work.x.output,
                                     work.groups * work.group_outputs, work.output_pitch},
                          .input = data.output,
                          .output = data.output,
                          .activation = work.activation,
                          .bias = data.bias,
                          .residual = data.residual,
                          .residual_pitch = data.residual != nullptr ? work.residual_pitch : 0};
  return assisting("Bias and activation", "epilogue.cuda", epilogue(elements, tail));
}

Launches watch(Elements elements, Pixels pixels, void* array) {
  const auto fits = [&]<typename T>(T) {
    return in_packs<T>({array}, {pixels.channels, pixels.pitch});
  };
  const auto make = [&]<typename T, int N>() {
    const int packs = narrow(pixels.count * pixels.channels / N);
    return launching(Watch<T, N>{narrow(divide_up(packs, Watch<T, N>::depth)), as<T>(array), packs,
                                 Divisor::of(narrow(pixels.channels / N)), narrow(pixels.pitch),
                                 elements.alarm});
  };
  return assisting("Overflow check", "watch.cuda", widest_kernel(elements, fits, make));
}

Launches combine(Elements elements, const Arithmetic& work, void* a, void* b, void* output) {
  const auto fits = [&]<typename T>(T) { return in_rows_of_packs<T>(work.loop, {a, b, output}); };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    const auto start = work.loop.at(0);
    return launching(Combine<T, N>{narrow(work.loop.count() / N), as<T>(a, start[0]),
                                   as<T>(b, start[1]), output_at<T>(elements, output, start[2]),
                                   walk_of(work.loop), work.operation, work.activation});
  });
}

Launches softmax(Elements elements, const Softmax& work, void* input, void* output) {
  return with_element(elements.precision, [&]<typename T>(T) {
    const Team team = Team::of(narrow(work.outer * work.inner), narrow(work.length),
                               (work.inner > 1 ? 1 : work.length) * int64_t{sizeof(T)});
    return launching(SoftmaxLines<T>{narrow(team.threads()), team, as<T>(input),
                                     output_at<T>(elements, output), narrow(work.length),
                                     narrow(work.inner), work.logarithm});
  });
}

Launches reduction(Elements elements, const Reduction& work, void* input, void* output) {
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

Launches normalization(Elements elements, const Normalization& work, void* input, void* scale,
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

Launches local_response(Elements elements, const LocalResponse& work, void* input, void* output) {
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

Launches resampling(Elements elements, const Resampling& work, void* y_table, void* x_table,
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

Launches copy(Elements elements, std::span<const Rearrangement::Copy> copies,
              std::span<void* const> inputs, std::span<void* const> outputs) {
  const auto fits = [&]<typename T>(T) {
    return std::ranges::all_of(copies, [&](const Rearrangement::Copy& part) {
      return in_rows_of_packs<T>(part.loop, {inputs[part.input], outputs[part.output]});
    });
  };
  return widest_kernel(elements, fits, [&]<typename T, int N>() {
    Launches launches;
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
      if (body.threads > 0) launches = std::move(launches) + launching(body);
    }
    return launches;
  });
}

Launches outlet(Elements elements, int64_t count, void* input, std::size_t offset,
                std::optional<std::size_t> alarm_offset) {
  return with_element(elements.precision, [&]<typename T>(T) {
    const int threads = std::max(narrow(divide_up(count, Outlet<T>::width)), 1);
    return launching(Outlet<T>{threads, as<T>(input), nullptr, narrow(count),
                               alarm_offset ? elements.alarm : nullptr, nullptr},
                     [=](Outlet<T>& body, const Queue& queue) {
                       body.output = as<float>(queue.outputs + offset);
                       if (alarm_offset) body.host_alarm = as<int>(queue.outputs + *alarm_offset);
                     });
  });
}

}  // namespace infer::cuda
