#include "server/protocols/documents.h"

#include <algorithm>

#include "embedded.h"
#include "frontend/json.h"
#include "server/protocols/tensor_codec.h"

namespace infer::server {
namespace {

Response document(const Json& json, int status = 200) { return {status, to_text(json) + "\n"}; }

Json policy_json(const Policy& policy) {
  Json json{{"version", 1}};
  for (const Rule& rule : policy.rules) {
    Json item{{"name", rule.name}, {"labels", rule.labels}};
    if (rule.review) item["review"] = *rule.review;
    if (rule.block) item["block"] = *rule.block;
    json["rules"].push_back(std::move(item));
  }
  json["on_error"] = to_string(*policy.on_error);
  json["frames"] = *policy.frames;
  return json;
}

Json tensors_json(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    list.push_back(
        {{"name", tensor.name}, {"datatype", datatype_name(tensor.type)}, {"shape", tensor.shape}});
  }
  return list;
}

Json config_json(const std::vector<TensorInfo>& tensors, bool has_batch) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    list.push_back(
        {{"name", tensor.name},
         {"data_type", "TYPE_" + std::string(datatype_name(tensor.type))},
         {"dims", Shape(tensor.shape.begin() + (has_batch ? 1 : 0), tensor.shape.end())}});
  }
  return list;
}

}  // namespace

Response refusal_document(const Request& head, const Refusal& refusal) {
  const Json error = head.path.starts_with("/v2")
                         ? Json(refusal.what())
                         : Json{{"code", refusal.code()}, {"message", refusal.what()}};
  return document({{"error", error}}, refusal.status());
}

Response status_document(const std::list<ServedModel>& models, bool is_ready, int queue_depth) {
  Json json{{"version", version()}, {"ready", is_ready}, {"queue_depth", queue_depth}};
  for (const ServedModel& model : models) {
    Json item{{"name", model.name()}, {"ready", model.is_ready()}};
    add_placement(item, model.placement());
    item["classes"] = model.labels().size();
    item["policy"] = model.moderates() ? policy_json(model.moderator().policy()) : Json();
    json["models"].push_back(std::move(item));
  }
  return document(json);
}

Response server_document() {
  return document({{"name", "infer"},
                   {"version", version()},
                   {"extensions", Json::array({"binary_tensor_data", "classification"})}});
}

Response model_document(const ServedModel& model) {
  return document({{"name", model.name()},
                   {"versions", Json::array({model_version})},
                   {"platform", "onnx_onnxv1"},
                   {"inputs", tensors_json(model.model().inputs())},
                   {"outputs", tensors_json(model.model().outputs())}});
}

/// Triton's sample clients take the batch and the order of a picture's axes from this.
Response model_config_document(const ServedModel& served) {
  const Model& model = served.model();
  const auto leads_with_batch = [](const TensorInfo& t) {
    return !t.shape.empty() && t.shape[0] < 0;
  };
  const bool has_batch = std::ranges::all_of(model.inputs(), leads_with_batch) &&
                         std::ranges::all_of(model.outputs(), leads_with_batch);
  Json inputs = config_json(model.inputs(), has_batch);
  for (Json& input : inputs) input["format"] = "FORMAT_NONE";
  if (!served.labels().empty()) {
    const Classifier::Setup& setup = served.classifier().setup();
    const Preprocessing::Size size = *setup.preprocessing.size;
    const bool ends_with_sides =
        setup.input_shape.end()[-2] == size.height && setup.input_shape.back() == size.width;
    inputs[0]["format"] = ends_with_sides ? "FORMAT_NCHW" : "FORMAT_NHWC";
  }
  constexpr int advised_batch = 64;  // Only the limit on the body is enforced.
  return document({{"name", served.name()},
                   {"platform", "onnx_onnxv1"},
                   {"max_batch_size", has_batch ? advised_batch : 0},
                   {"input", inputs},
                   {"output", config_json(model.outputs(), has_batch)}});
}

Response page_document() {
  return {.body = std::string(embedded_page),
          .content_type = "text/html; charset=utf-8",
          .headers = {{"Content-Security-Policy",
                       "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
                       "img-src blob: data:; connect-src 'self'; frame-ancestors 'none'"}}};
}

Response openapi_document() { return {.body = std::string(embedded_openapi)}; }

}  // namespace infer::server
