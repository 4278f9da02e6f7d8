#include "c/boundary.h"
#include "engine/graph/tensor_type.h"
#include "infer/session.h"
#include "infer/stop.h"

struct infer_stop {  // NOLINT(readability-identifier-naming)
  std::stop_source source;
};

struct infer_session {  // NOLINT(readability-identifier-naming)
  infer::Session session;
  std::vector<infer::Tensor> results{};
  std::vector<infer_tensor> outputs{};  ///< Views of `results`.
  infer::Placement placement{};
  std::stop_token stop{};
  std::chrono::duration<double> timeout{};

  /// Runs with these arguments, until the stop or the timeout.
  template <typename... Tensors>
  auto run(Tensors&&... tensors) {
    using Clock = infer::StopWhen::Clock;
    const infer::StopWhen requested(stop);
    const infer::StopWhen late(timeout.count() > 0
                                   ? Clock::now() + std::chrono::ceil<Clock::duration>(timeout)
                                   : Clock::time_point::max());
    return session.run(std::forward<Tensors>(tensors)...);
  }
};

namespace infer::c {
namespace {

std::vector<Tensor> borrowed(const infer_tensor* first, std::size_t count, std::string_view name) {
  std::vector<Tensor> tensors;
  for (const infer_tensor& tensor : std::span(count > 0 ? given(first, name) : first, count)) {
    if (tensor.rank < 0) fail(ErrorCode::bad_argument, "a rank cannot be {}", tensor.rank);
    if (tensor.rank > 0) given(tensor.shape, "shape");
    const TensorType type{enumerator(tensor.type, DataType::boolean, "type"),
                          Shape(tensor.shape, tensor.shape + tensor.rank)};
    if (type.count() > 0) given(tensor.data, "data");
    tensors.emplace_back(type.element, type.shape,
                         std::span(static_cast<std::byte*>(tensor.data), type.bytes()));
  }
  return tensors;
}

}  // namespace
}  // namespace infer::c

using namespace infer::c;

infer_status infer_session_create(const infer_model* model, infer_session** session) {
  return create(session,
                [&] { return infer_session{infer::Session(given(model, "model")->model)}; });
}

void infer_session_free(infer_session* session) { delete session; }

infer_status infer_session_run(infer_session* session, const infer_tensor* inputs,
                               size_t input_count, const infer_tensor** outputs) {
  return status_of([&] {
    *given(outputs, "outputs") = nullptr;
    given(session, "session");
    session->results = session->run(borrowed(inputs, input_count, "inputs"));
    session->outputs.clear();
    for (infer::Tensor& result : session->results) {
      session->outputs.push_back({static_cast<infer_type>(result.type()),
                                  static_cast<int>(result.shape().size()), result.shape().data(),
                                  result.mutable_bytes().data()});
    }
    *outputs = session->outputs.data();
  });
}

infer_status infer_session_run_into(infer_session* session, const infer_tensor* inputs,
                                    size_t input_count, const infer_tensor* outputs,
                                    size_t output_count) {
  return status_of([&] {
    std::vector<infer::Tensor> buffers = borrowed(outputs, output_count, "outputs");
    given(session, "session")->run(borrowed(inputs, input_count, "inputs"), buffers);
  });
}

infer_status infer_stop_create(infer_stop** stop) {
  return create(stop, [] { return infer_stop{}; });
}

void infer_stop_request(infer_stop* stop) {
  if (stop != nullptr) stop->source.request_stop();
}

void infer_stop_free(infer_stop* stop) { delete stop; }

infer_status infer_session_stop_when(infer_session* session, const infer_stop* stop,
                                     double seconds) {
  return status_of([&] {
    constexpr double forever = 1e9;
    given(session, "session");
    if (!(seconds >= 0))
      infer::fail(infer::ErrorCode::bad_argument, "the seconds cannot be {}", seconds);
    session->stop = stop != nullptr ? stop->source.get_token() : std::stop_token{};
    session->timeout = std::chrono::duration<double>(std::min(seconds, forever));
  });
}

infer_status infer_session_placement(infer_session* session, infer_placement* placement) {
  return status_of([&] {
    given(session, "session");
    report(session->session.placement(), session->placement, placement);
  });
}
