#include "server/protocols/documents.h"

#include <algorithm>

#include "embedded.h"
#include "frontend/json.h"
#include "options/names.h"
#include "server/protocols/routes.h"
#include "server/protocols/tensor_codec.h"

namespace infer::server {
namespace {

Response document(const Json& json, int status = 200) { return {status, json.text() + "\n"}; }

Json policy_json(const Lineup::Filter* filter) {
  return filter != nullptr ? Json::of_text(to_json(filter->moderator.policy())) : Json();
}

Json decoders_json(const std::optional<Confinement>& confinement) {
  Json json{{"processes", confinement.has_value()},
            {"filter", confinement && confinement->has_filter}};
  if (confinement && !confinement->has_filter) json.add({{"reason", confinement->reason}});
  return json;
}

Json lists_json(const Moderator::Lists& lists) {
  const auto count = [](const std::optional<std::size_t>& entries) {
    return entries ? Json(*entries) : Json();
  };
  return {{"block_list", count(lists.blocked)},
          {"allow_list", count(lists.allowed)},
          {"on_both", lists.on_both.size()}};
}

Json tensors_json(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    list.push(
        {{"name", tensor.name}, {"datatype", datatype_name(tensor.type)}, {"shape", tensor.shape}});
  }
  return list;
}

Json config_json(const std::vector<TensorInfo>& tensors, bool has_batch,
                 std::string_view format = "") {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    Json item{{"name", tensor.name},
              {"data_type", "TYPE_" + std::string(datatype_name(tensor.type))},
              {"dims", Shape(tensor.shape.begin() + (has_batch ? 1 : 0), tensor.shape.end())}};
    if (!format.empty()) item.add({{"format", format}});
    list.push(item);
  }
  return list;
}

}  // namespace

Response refusal_document(const Request& head, const Refusal& refusal) {
  if (head.path.starts_with("/v2"))
    return document(Json{{"error", refusal.what()}}, refusal.status());
  const Dialect& dialect = dialect_of(match_route(head.path).route);
  // With any other status, the request itself is wrong and its sender has to hear that.
  const bool is_unscored =
      refusal.status() == 408 || refusal.status() == 413 || refusal.status() >= 500;
  if (is_unscored && dialect.write_unscored != nullptr)
    return dialect.write_unscored(head, refusal);
  return document(dialect.word(refusal), refusal.status());
}

Response status_document(Service& service, bool is_ready, int queue_depth) {
  Json models = Json::array();
  const std::shared_ptr<const Lineup> lineup = service.lineup();
  for (const auto& served : lineup->models()) {
    const ServedModel& model = *served;
    Json item{{"name", model.name()}, {"ready", model.is_ready()}};
    add_placement(item, model.placement());
    item.add(
        {{"task",
          model.takes_pictures() ? Json(options::name_of(model.predictor().setup().task)) : Json()},
         {"classes", model.labels().size()},
         {"policy", policy_json(lineup->filter(std::string(Lineup::default_policy), &model))}});
    models.push(item);
  }
  Json policies = Json::object();
  for (const std::string& name : lineup->policies())
    policies.add({{name, policy_json(lineup->filter(name, nullptr))}});
  return document({{"version", version()},
                   {"ready", is_ready},
                   {"queue_depth", queue_depth},
                   {"decoders", decoders_json(service.confinement())},
                   {"models", models},
                   {"policies", policies},
                   {"lists", lists_json(lineup->lists())}});
}

Response server_document() {
  return document({{"name", "infer"},
                   {"version", version()},
                   {"extensions", std::vector{"binary_tensor_data", "classification"}}});
}

Response model_document(const ServedModel& model) {
  return document({{"name", model.name()},
                   {"versions", std::vector{model_version}},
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
  std::string_view format = "FORMAT_NONE";
  if (served.takes_pictures()) {
    const Predictor::Setup& setup = served.predictor().setup();
    const Preprocessing::Size size = *setup.preprocessing.size;
    const bool ends_with_sides =
        setup.input_shape.end()[-2] == size.height && setup.input_shape.back() == size.width;
    format = ends_with_sides ? "FORMAT_NCHW" : "FORMAT_NHWC";
  }
  constexpr int advised_batch = 64;  // Only the limit on the body is enforced.
  return document({{"name", served.name()},
                   {"platform", "onnx_onnxv1"},
                   {"max_batch_size", has_batch ? advised_batch : 0},
                   {"input", config_json(model.inputs(), has_batch, format)},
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
