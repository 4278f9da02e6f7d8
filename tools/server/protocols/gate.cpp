// For pict-rs, proxies and whoever else reads only the status.
#include "server/protocols/dialect.h"
#include "server/protocols/uploads.h"

namespace infer::server {
namespace {

Response write_gate(const Verdicts& verdicts) {
  const auto passes = [&](const Moderation& result) {
    return result.verdict == Verdict::allow ||
           (result.verdict == Verdict::review && !result.error &&
            verdicts.settings.gate_passes_review);
  };
  Response response = own_dialect.write(verdicts);
  if (response.status < 500)
    response.status = std::ranges::all_of(verdicts.results, passes) ? 200 : 403;
  return response;
}

Json word_gate(const Refusal& refusal) { return own_dialect.word(refusal); }

}  // namespace

constinit const Dialect gate_dialect{find_uploads_in_any_form, write_gate, word_gate};

}  // namespace infer::server
