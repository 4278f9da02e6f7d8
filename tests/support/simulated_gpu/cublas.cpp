#include <cublasLt.h>
#include <dlfcn.h>

#include <bit>
#include <cstring>

#include "support/simulated_gpu/arrays.h"

using namespace infer::test::simulated;

namespace {

struct BlasHandle {};

/// A batch of column-major matrices, as `rows` by `columns` after the operation.
struct Matrices {
  Array array;
  bool transposed;
  int rows, columns, pitch;
  long long step;

  [[nodiscard]] std::int64_t at(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    return matrix * step + (transposed ? column + row * pitch : row + column * pitch);
  }

  void check(int count) const {
    require(pitch >= std::max(1, transposed ? columns : rows), "a leading dimension is too small");
    array.require_holds(at(count - 1, rows - 1, columns - 1) + 1);
  }

  /// Row by row, or else column by column.
  [[nodiscard]] std::vector<float> lines(int matrix, bool by_row, bool tf32) const {
    std::vector<float> values;
    for (int line = 0; line < (by_row ? rows : columns); ++line) {
      for (int i = 0; i < (by_row ? columns : rows); ++i) {
        const float value = array.get(by_row ? at(matrix, line, i) : at(matrix, i, line));
        values.push_back(tf32 ? to_tf32(value) : value);
      }
    }
    return values;
  }
};

/// Calls `store(i, j, sum)` for each element of one product of the batch.
template <typename Store>
void multiply(const Matrices& left, const Matrices& right, int matrix, bool tf32,
              const Store& store) {
  const std::vector<float> rows = left.lines(matrix, true, tf32);
  const std::vector<float> columns = right.lines(matrix, false, tf32);
  const std::int64_t depth = left.columns;
  for (std::int64_t j = 0; j < right.columns; ++j) {
    for (std::int64_t i = 0; i < left.rows; ++i)
      store(i, j, dot(&rows[i * depth], &columns[j * depth], depth));
  }
}

Array array_of(const void* address, cudaDataType type) {
  return {const_cast<void*>(address), type == CUDA_R_16F};
}

// cuBLASLt's descriptors.
struct Layout {
  cudaDataType type;
  int rows, columns, pitch;
  int count = 1;
  std::int64_t step = 0;

  [[nodiscard]] Matrices at(const void* address, bool transposed = false) const {
    const Matrices matrices{array_of(address, type),     transposed, transposed ? columns : rows,
                            transposed ? rows : columns, pitch,      step};
    matrices.check(count);
    return matrices;
  }
};

using Attributes = std::map<int, std::int64_t>;
constexpr int math_attribute = -1;

cublasStatus_t set_attribute(void* descriptor, int name, const void* value, std::size_t bytes) {
  return call<cublasStatus_t>(__func__, [&](Machine&) {
    std::memcpy(&(object_of<Attributes>(descriptor)[name] = 0), value, bytes);
  });
}

template <typename BlasHandle, typename Object>
cublasStatus_t make(BlasHandle* handle, const Object& object) {
  return call<cublasStatus_t>(
      __func__, [&](Machine& machine) { *handle = make_handle<BlasHandle>(machine, object); });
}

template <typename Object>
cublasStatus_t unmake(void* handle) {
  destroy<Object>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

// The module looks these functions up in the cuBLASLt for cuDNN's version of CUDA, and real cuDNN
// needs the real one. So the module is told of a CUDA 99, whose cuBLASLt only depends on this
// library.
SIMULATED std::size_t cudnnGetCudartVersion() {
  require(dlopen(SIMULATED_CUBLAS, RTLD_LAZY) != nullptr, "the stand-in for cuBLASLt must load");
  return 99000;
}

SIMULATED std::size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

SIMULATED const char* cublasLtGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_INITIALIZED    ? "CUBLAS_STATUS_NOT_INITIALIZED"
         : status == CUBLAS_STATUS_ALLOC_FAILED     ? "CUBLAS_STATUS_ALLOC_FAILED"
         : status == CUBLAS_STATUS_EXECUTION_FAILED ? "CUBLAS_STATUS_EXECUTION_FAILED"
                                                    : "another status";
}

SIMULATED cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  const auto create = [&](Machine& machine) {
    *handle = make_handle<cublasLtHandle_t>(machine, BlasHandle{});
  };
  return call<cublasStatus_t>(__func__, create, CUBLAS_STATUS_ALLOC_FAILED);
}

SIMULATED cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return unmake<BlasHandle>(handle);
}

SIMULATED cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                          cublasLtMatrixLayoutAttribute_t name,
                                                          const void* value, std::size_t bytes) {
  const bool is_count = name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT;
  require(bytes == (is_count ? 4U : 8U), "an attribute has its size");
  return call<cublasStatus_t>(__func__, [&](Machine&) {
    auto& layout = object_of<Layout>(handle);
    std::memcpy(is_count ? static_cast<void*>(&layout.count) : &layout.step, value, bytes);
  });
}

SIMULATED cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout,
                                                    cudaDataType type, uint64_t rows,
                                                    uint64_t columns, int64_t pitch) {
  return make(layout, Layout{type, int(rows), int(columns), int(pitch)});
}
SIMULATED cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                                  cublasComputeType_t math,
                                                  cudaDataType_t /*scale*/) {
  return make(operation, Attributes{{math_attribute, math}});
}
SIMULATED cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* wishes) {
  return make(wishes, Attributes{});
}
SIMULATED cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return unmake<Layout>(layout);
}
SIMULATED cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return unmake<Attributes>(operation);
}
SIMULATED cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t wishes) {
  return unmake<Attributes>(wishes);
}

SIMULATED cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                                        cublasLtMatmulDescAttributes_t name,
                                                        const void* value, std::size_t bytes) {
  require(bytes == (name == CUBLASLT_MATMUL_DESC_BIAS_POINTER ? 8U : 4U),
          "an attribute has its size");
  return set_attribute(operation, name, value, bytes);
}

SIMULATED cublasStatus_t cublasLtMatmulPreferenceSetAttribute(
    cublasLtMatmulPreference_t wishes, cublasLtMatmulPreferenceAttributes_t name, const void* value,
    std::size_t bytes) {
  require(bytes == (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? 8U : 4U),
          "an attribute has its size");
  return set_attribute(wishes, name, value, bytes);
}

SIMULATED cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*operation*/, cublasLtMatrixLayout_t /*a*/,
    cublasLtMatrixLayout_t /*b*/, cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
    cublasLtMatmulPreference_t wishes, int /*most*/, cublasLtMatmulHeuristicResult_t* results,
    int* found) {
  return call<cublasStatus_t>(__func__, [&](Machine&) {
    const std::int64_t allowed =
        object_of<Attributes>(wishes)[CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES];
    *results = {};
    results->workspaceSize = allowed >= 32768 ? 32768 : 0;
    *found = 1;
  });
}

SIMULATED cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                        const void* alpha, const void* a,
                                        cublasLtMatrixLayout_t a_layout, const void* b,
                                        cublasLtMatrixLayout_t b_layout, const void* beta,
                                        const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                                        cublasLtMatrixLayout_t d_layout,
                                        const cublasLtMatmulAlgo_t* /*algorithm*/, void* workspace,
                                        std::size_t workspace_bytes, cudaStream_t stream) {
  return call<cublasStatus_t>(__func__, [&](Machine& machine) {
    object_of<BlasHandle>(handle);
    require_workspace(workspace, workspace_bytes);
    auto& given = object_of<Attributes>(operation);
    const Matrices left =
        object_of<Layout>(a_layout).at(a, given[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T);
    const Matrices right =
        object_of<Layout>(b_layout).at(b, given[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T);
    const Matrices addend = object_of<Layout>(c_layout).at(c);
    const Matrices result = object_of<Layout>(d_layout).at(d);
    require(
        left.columns == right.rows && left.rows == result.rows && right.columns == result.columns,
        "the matrices must fit each other");
    const std::int64_t epilogue = given[CUBLASLT_MATMUL_DESC_EPILOGUE];
    const bool has_bias = (epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
    const bool has_relu = (epilogue & CUBLASLT_EPILOGUE_RELU) != 0;
    const Array bias{std::bit_cast<void*>(given[CUBLASLT_MATMUL_DESC_BIAS_POINTER]),
                     result.array.halves};
    if (has_bias) bias.require_holds(result.rows);
    const int count = object_of<Layout>(d_layout).count;

    const float scale = *static_cast<const float*>(alpha);
    const float share = *static_cast<const float*>(beta);
    const bool tf32 = given[math_attribute] == CUBLAS_COMPUTE_32F_FAST_TF32;
    const double cost = machine.setting("cublas_cost", 11) + (has_bias ? 0.5 : 0);
    machine.compute(object_of<Stream>(stream), cost, [=] {
      for (int matrix = 0; matrix < count; ++matrix) {
        multiply(left, right, matrix, tf32, [&](std::int64_t i, std::int64_t j, float sum) {
          sum = scale * sum + (has_bias ? bias.get(i) : 0) +
                (share != 0 ? share * addend.array.get(addend.at(matrix, i, j)) : 0);
          result.array.set(result.at(matrix, i, j), !has_relu || sum > 0 ? sum : 0);
        });
      }
    });
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
