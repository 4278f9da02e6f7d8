#include "support/simulated_gpu/operations.h"

#include <bit>

#include "support/simulated_gpu/arrays.h"

namespace infer::test::simulated {
namespace {

using std::int64_t;
using Numbers = std::vector<int64_t>;

const Numbers& dims_of(const Described& tensor) {
  return tensor.numbers.at(CUDNN_ATTR_TENSOR_DIMENSIONS);
}

/// Visits the offsets of a tensor that is broadcast to `dims`, in the order N, H, W, C.
template <typename Visit>
void for_each_offset(const Described& tensor, const Numbers& dims, const Visit& visit) {
  Numbers strides = tensor.numbers.at(CUDNN_ATTR_TENSOR_STRIDES);
  for (std::size_t i = 0; i < 4; ++i) strides[i] *= dims_of(tensor)[i] > 1 ? 1 : 0;
  for (int64_t n = 0; n < dims[0]; ++n) {
    for (int64_t h = 0; h < dims[2]; ++h) {
      for (int64_t w = 0; w < dims[3]; ++w) {
        for (int64_t c = 0; c < dims[1]; ++c) {
          visit(n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3]);
        }
      }
    }
  }
}

class Run {
 public:
  Run(const Described& variant_pack, Arithmetic arithmetic) : arithmetic_(arithmetic) {
    const Numbers& uids = variant_pack.numbers.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    for (std::size_t i = 0; i < uids.size(); ++i) {
      addresses_[uids[i]] = variant_pack.numbers.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(i);
    }
  }

  void check(const Described& tensor) const {
    if (tensor.type != CUDNN_BACKEND_TENSOR_DESCRIPTOR || is_virtual(tensor)) return;
    require(addresses_.at(uid_of(tensor)) % tensor.number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) == 0,
            "a tensor must be as aligned as was said");
    int64_t last = 0;
    for (std::size_t i = 0; i < 4; ++i) {
      last += (dims_of(tensor)[i] - 1) * tensor.numbers.at(CUDNN_ATTR_TENSOR_STRIDES)[i];
    }
    array_of(tensor).require_holds(last + 1);
  }

  void perform(const Described& operation) {
    if (operation.type == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR) return pointwise(operation);
    const Described& x = operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X);
    const Described& w = operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W);
    const Described& y = operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y);
    write(y, convolve(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC), x, w, y));
  }

 private:
  static int64_t uid_of(const Described& tensor) {
    return tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  }
  static bool is_virtual(const Described& tensor) {
    return tensor.number(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0;
  }

  [[nodiscard]] Array array_of(const Described& tensor) const {
    return {std::bit_cast<void*>(addresses_.at(uid_of(tensor))),
            tensor.number(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_HALF};
  }

  std::vector<float> read(const Described& tensor, const Numbers& dims, bool tf32 = false) {
    if (is_virtual(tensor)) return std::move(virtual_.at(uid_of(tensor)));
    std::vector<float> values;
    const Array array = array_of(tensor);
    for_each_offset(tensor, dims, [&](int64_t at) {
      values.push_back(tf32 ? to_tf32(array.get(at)) : array.get(at));
    });
    return values;
  }

  void write(const Described& tensor, std::vector<float> values) {
    if (is_virtual(tensor)) {
      virtual_[uid_of(tensor)] = std::move(values);
      return;
    }
    const Array array = array_of(tensor);
    const float* next = values.data();
    for_each_offset(tensor, dims_of(tensor), [&](int64_t at) { array.set(at, *next++); });
  }

  void pointwise(const Described& operation) {
    const Described& y = operation.part(CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    auto values = read(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_XDESC), dims_of(y));
    const auto mode = operation.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR)
                          .number(CUDNN_ATTR_POINTWISE_MODE);
    if (mode == CUDNN_POINTWISE_ADD) {
      const auto addends = read(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_BDESC), dims_of(y));
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += addends[i];
    } else {
      require(mode == CUDNN_POINTWISE_RELU_FWD, "only Add and ReLU are simulated");
      for (float& value : values) value = value > 0 ? value : 0;
    }
    write(y, std::move(values));
  }

  std::vector<float> convolve(const Described& window, const Described& x, const Described& w,
                              const Described& y) {
    require(window.number(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION,
            "a true convolution would flip the filter");
    const std::vector<float> input = read(x, dims_of(x), arithmetic_.tf32);
    const std::vector<float> filter = read(w, dims_of(w), arithmetic_.tf32);
    const Numbers& in = dims_of(x);
    const Numbers& taps = dims_of(w);
    const Numbers& out = dims_of(y);
    const auto position = [&](std::size_t axis, int64_t output, int64_t tap) {
      return output * window.numbers.at(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)[axis] +
             tap * window.numbers.at(CUDNN_ATTR_CONVOLUTION_DILATIONS)[axis] -
             window.numbers.at(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)[axis];
    };
    const int64_t groups = in[1] / taps[1];
    std::vector<float> patch(taps[1] * taps[2] * taps[3]);
    std::vector<float> result;
    for (int64_t pixel = 0; pixel < out[0] * out[2] * out[3]; ++pixel) {
      for (int64_t group = 0; group < groups; ++group) {
        for (int64_t tap = 0; tap < taps[2] * taps[3]; ++tap) {
          const int64_t row = position(0, pixel / out[3] % out[2], tap / taps[3]);
          const int64_t column = position(1, pixel % out[3], tap % taps[3]);
          const bool inside = row >= 0 && row < in[2] && column >= 0 && column < in[3];
          const int64_t first =
              ((pixel / out[3] / out[2] * in[2] + row) * in[3] + column) * in[1] + group * taps[1];
          for (int64_t c = 0; c < taps[1]; ++c)
            patch[tap * taps[1] + c] = inside ? input[first + c] : 0;
        }
        for (int64_t k = group * out[1] / groups; k < (group + 1) * out[1] / groups; ++k) {
          result.push_back(dot(patch.data(), &filter[k * patch.size()], std::ssize(patch)) +
                           arithmetic_.error);
        }
      }
    }
    return result;
  }

  Arithmetic arithmetic_;
  std::map<int64_t, int64_t> addresses_;
  std::map<int64_t, std::vector<float>> virtual_;
};

}  // namespace

Work operations_of(const std::shared_ptr<const Described>& graph, const Described& variant_pack,
                   Arithmetic arithmetic) {
  Run run(variant_pack, arithmetic);
  for (const auto& operation : graph->parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS)) {
    for (const auto& [name, parts] : operation->parts) run.check(*parts.at(0));
  }
  return [graph, run]() mutable {
    for (const auto& operation : graph->parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS))
      run.perform(*operation);
  };
}

}  // namespace infer::test::simulated
