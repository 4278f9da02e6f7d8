#include "server/protocols/tensor_routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "server/http/inflate.h"
#include "server/protocols/documents.h"
#include "server/protocols/json_body.h"
#include "server/protocols/tensor_codec.h"

namespace infer::server {
namespace {

using nlohmann::json;

struct WantedOutput {
  std::size_t index = 0;
  bool is_binary = false;
  std::size_t ranked = 0;  ///< How many classes to name in place of the tensor, if any.
};

struct Inference {
  std::optional<std::string> id{};
  std::vector<Tensor> inputs{};
  std::vector<WantedOutput> outputs{};
  bool speaks_half =
      false;  ///< A client that sends FP16 gets it back, where the model declares it.
};

const json* parameter(const json& item, const std::string& name) {
  const json::json_pointer path("/parameters/" + name);
  return item.contains(path) ? &item[path] : nullptr;
}

bool flag(const json& item, const std::string& name, bool fallback) {
  const json* given = parameter(item, name);
  return given != nullptr ? given->get<bool>() : fallback;
}

std::size_t index_of(const json& item, const std::vector<TensorInfo>& tensors, const char* kind) {
  const auto name = item.at("name").get<std::string>();
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  if (found == tensors.end()) {
    throw Refusal::bad_request(fmt::format("the model has no {} '{:.100}'", kind, name));
  }
  return found - tensors.begin();
}

std::vector<Tensor> read_inputs(const json& items, const Model& model, std::string_view binary) {
  std::vector<std::optional<Tensor>> given(model.inputs().size());
  for (const json& item : items) {
    const std::size_t i = index_of(item, model.inputs(), "input");
    if (given[i]) throw Refusal::bad_request("input '" + model.inputs()[i].name + "' is repeated");
    given[i] = read_tensor(item, model.inputs()[i], binary);
  }
  if (!binary.empty()) {
    throw Refusal::bad_request(fmt::format("{} bytes belong to no input", binary.size()));
  }
  std::vector<Tensor> inputs;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i]) throw Refusal::bad_request("input '" + model.inputs()[i].name + "' is missing");
    inputs.push_back(*given[i]);
  }
  return inputs;
}

std::vector<WantedOutput> read_outputs(const json& head, const Model& model) {
  const bool is_binary = flag(head, "binary_data_output", false);
  std::vector<WantedOutput> wanted;
  if (!head.contains("outputs") || head["outputs"].empty()) {
    for (std::size_t i = 0; i < model.outputs().size(); ++i) wanted.push_back({i, is_binary});
    return wanted;
  }
  for (const json& item : head["outputs"]) {
    const std::size_t i = index_of(item, model.outputs(), "output");
    if (std::ranges::count(wanted, i, &WantedOutput::index) > 0) {
      throw Refusal::bad_request("output '" + model.outputs()[i].name + "' is repeated");
    }
    const json* ranked = parameter(item, "classification");
    if (ranked != nullptr && !ranked->is_number_unsigned())
      throw Refusal::bad_request("classification must be a count");
    wanted.push_back({i, flag(item, "binary_data", is_binary),
                      ranked != nullptr ? ranked->get<std::size_t>() : 0});
  }
  return wanted;
}

/// The JSON head that Triton's raw binary request implies.
std::string raw_head(const Model& model, std::size_t bytes) {
  if (model.inputs().size() != 1)
    throw Refusal::bad_request("a raw request is for a model with one input");
  return Json{{"inputs", std::vector{describe_raw(model.inputs()[0], bytes)}},
              {"parameters", {{"binary_data_output", true}}}}
      .text();
}

Inference read_inference(Exchange& exchange, const Model& model, std::size_t max_body) {
  std::string inflated;
  const std::string_view body = plain_body(exchange, max_body, inflated);
  const std::string_view announced = exchange.request.header("inference-header-content-length");
  const auto length = announced.empty() ? body.size() : to_count(announced);
  if (!length || *length > body.size()) {
    throw Refusal::bad_request("Inference-Header-Content-Length does not fit the body");
  }
  const bool is_raw = *length == 0 && !announced.empty();
  // As many values as the largest body could hold in binary.
  const JsonBody parsed(is_raw ? raw_head(model, body.size()) : body.substr(0, *length),
                        10'000 + max_body / sizeof(float));
  const json& head = parsed.root;
  try {
    Inference inference;
    inference.inputs = read_inputs(head.at("inputs"), model, body.substr(*length));
    inference.speaks_half = std::any_of(head["inputs"].begin(), head["inputs"].end(), is_half);
    inference.outputs = read_outputs(head, model);
    if (head.contains("id") && !head["id"].is_null()) inference.id = head["id"].get<std::string>();
    return inference;
  } catch (const json::exception& error) {
    std::string_view message = error.what();
    take_until(message, ' ');
    throw Refusal::bad_request(fmt::format("not an inference request: {}", message));
  }
}

/// From the planned shapes, before any work.
void check_reply_size(const Inference& inference, const Model& model, std::span<const Shape> shapes,
                      std::size_t limit) {
  constexpr double number_as_text = 20;
  constexpr double ranked_class = 32;
  double bytes = 0;
  for (const auto& [index, is_binary, ranked] : inference.outputs) {
    const Shape& shape = shapes[index];
    const double values = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{});
    const auto rows = static_cast<double>(shape.size() > 1 ? shape[0] : 1);
    const auto element =
        static_cast<double>(Tensor(model.outputs()[index].type, {1}).bytes().size());
    bytes += ranked > 0 ? std::min(rows * static_cast<double>(ranked), values) * ranked_class
                        : values * (is_binary ? element : number_as_text);
  }
  if (bytes > static_cast<double>(limit)) {
    throw Refusal::too_large(fmt::format(
        "the reply would take about {:.0f} bytes, which is past the limit of {}: ask for a smaller "
        "batch, for binary data or for a classification",
        bytes, limit));
  }
}

Response write_inference(const Inference& inference, const ServedModel& model,
                         const Outcome& outcome) {
  Json outputs = Json::array();
  std::string binary;
  for (const WantedOutput& wanted : inference.outputs) {
    const Tensor& tensor = outcome.outputs[wanted.index];
    std::string* target = wanted.is_binary ? &binary : nullptr;
    const TensorInfo& declared = model.model().outputs()[wanted.index];
    const bool is_labelled =
        model.takes_pictures() && model.predictor().setup().output_name == declared.name;
    const auto labels = std::span(model.labels()).first(is_labelled ? model.labels().size() : 0);
    Json item = wanted.ranked > 0
                    ? write_ranking(tensor, wanted.ranked, labels, target)
                    : write_tensor(tensor, inference.speaks_half && declared.is_half, target);
    item.add({{"name", declared.name}});
    outputs.push(item);
  }
  Json head{{"model_name", model.name()}, {"model_version", model_version}};
  if (inference.id) head.add({{"id", inference.id}});
  head.add(
      {{"parameters", {{"device", outcome.placement.device}}}, {"outputs", std::move(outputs)}});
  Response response{.body = std::move(head).text()};
  if (std::ranges::any_of(inference.outputs, &WantedOutput::is_binary)) {
    response.content_type = "application/octet-stream";
    response.headers = {{"Inference-Header-Content-Length", std::to_string(response.body.size())}};
    response.body += binary;
  }
  return response;
}

std::vector<Shape> shapes_of(std::span<const Tensor> tensors) {
  std::vector<Shape> shapes;
  shapes.reserve(tensors.size());
  for (const Tensor& tensor : tensors) shapes.push_back(tensor.shape());
  return shapes;
}

}  // namespace

void answer_tensors(const std::shared_ptr<Exchange>& exchange,
                    const std::shared_ptr<const Lineup>& lineup, ServedModel& model,
                    const HttpSettings& limits) {
  Inference inference = read_inference(*exchange, model.model(), limits.max_body);
  const std::size_t limit = limits.max_buffered;
  check_reply_size(inference, model.model(),
                   plan(model.model(), shapes_of(inference.inputs)).output_shapes, limit);
  Job job{Job::Kind::tensors, std::move(inference.inputs)};
  job.is_abandoned = &exchange->is_abandoned;
  job.finish = [exchange, lineup, &model, inference, limit](const Outcome& outcome) {
    try {
      if (outcome.answer.error) throw Error(*outcome.answer.error);
      // Only now are the shapes known that depend on the data.
      check_reply_size(inference, model.model(), shapes_of(outcome.outputs), limit);
      exchange->response = write_inference(inference, model, outcome);
    } catch (...) {
      exchange->response = refusal_document(exchange->request, Refusal::current());
    }
  };
  model.submit(std::move(job));
}

}  // namespace infer::server
