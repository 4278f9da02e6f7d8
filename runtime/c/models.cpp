#include <string>

#include "c/boundary.h"

struct infer_pool {  // NOLINT(readability-identifier-naming)
  infer::ThreadPool pool;
};

namespace infer::c {
namespace {

template <typename Item>
void append(std::vector<Item>& items, const char* const* list) {
  for (; list != nullptr && *list != nullptr; ++list) items.emplace_back(*list);
}

Options options_from(const infer_options* given) {
  const infer_options from = checked(given);
  Options options{.threads = from.threads,
                  .precision = enumerator(from.precision, Precision::fast, "precision")};
  if (from.device != nullptr) options.device = from.device;
  if (from.pool != nullptr) options.pool = from.pool->pool;
  if (from.workspace_limit != 0) options.workspace_limit = from.workspace_limit;
  if (from.gpu_memory_limit != 0) options.gpu_memory_limit = from.gpu_memory_limit;
  if (from.cache_dir != nullptr) options.cache_dir = from.cache_dir;
  append(options.extra_outputs, from.extra_outputs);
  append(options.cuda_path, from.cuda_path);
  apply_all(options::of_model(options), from.settings);
  if (from.log != nullptr) {
    options.log = [log = from.log, context = from.log_context](LogLevel level,
                                                               std::string_view message) {
      if (level == LogLevel::notice) log(context, std::string(message).c_str());
    };
  }
  return options;
}

std::vector<infer_tensor_info> described(const std::vector<TensorInfo>& infos) {
  std::vector<infer_tensor_info> result;
  result.reserve(infos.size());
  for (const TensorInfo& info : infos) {
    result.push_back({info.name.c_str(), static_cast<infer_type>(info.type),
                      info.has_shape ? static_cast<int>(info.shape.size()) : -1,
                      info.shape.data()});
  }
  return result;
}

infer_model handle_for(const Model& model) {
  return {model, described(model.inputs()), described(model.outputs())};
}

}  // namespace
}  // namespace infer::c

using namespace infer::c;

infer_status infer_pool_create(int threads, infer_pool** pool) {
  return create(pool, [&] { return infer_pool{infer::ThreadPool(threads)}; });
}

void infer_pool_free(infer_pool* pool) { delete pool; }

infer_status infer_model_load(const char* path, const infer_options* options, infer_model** model) {
  return create(model, [&] {
    return handle_for(infer::Model::load(given(path, "path"), options_from(options)));
  });
}

infer_status infer_model_from_bytes(const void* bytes, size_t size, const infer_options* options,
                                    infer_model** model) {
  return create(model, [&] {
    const infer::Bytes contents(given(bytes, "bytes"), size);
    return handle_for(infer::Model::from_bytes(contents, options_from(options)));
  });
}

void infer_model_free(infer_model* model) { delete model; }

const infer_tensor_info* infer_model_inputs(const infer_model* model, size_t* count) {
  *count = model->inputs.size();
  return model->inputs.data();
}

const infer_tensor_info* infer_model_outputs(const infer_model* model, size_t* count) {
  *count = model->outputs.size();
  return model->outputs.data();
}
