#include "server/protocols/token.h"

#include <algorithm>
#include <cstdlib>

#include "base/file.h"
#include "base/text.h"
#include "infer/error.h"

namespace infer::server {

Token::Token(const std::filesystem::path& file) {
  const char* variable = std::getenv("INFER_TOKEN");
  if (file.empty() && variable == nullptr) return;
  secret_ = trimmed(file.empty() ? variable : read_text_file(file));
  if (secret_.empty() ||
      !std::ranges::all_of(secret_, [](char c) { return c > ' ' && c <= '~'; })) {
    throw Error(ErrorCode::bad_config, (file.empty() ? "INFER_TOKEN" : file.string()) +
                                           ": the token must be one word of printable ASCII");
  }
}

bool Token::admits(std::string_view authorization) const {
  if (!is_set()) return true;
  return lower_case(take_until(authorization, ' ')) == "bearer" && is(trimmed(authorization));
}

bool Token::is(std::string_view given) const {
  if (!is_set()) return true;
  volatile std::size_t difference = given.size() ^ secret_.size();
  for (std::size_t i = 0; i < given.size(); ++i) {
    difference = difference | static_cast<unsigned char>(given[i] ^ secret_[i % secret_.size()]);
  }
  return difference == 0;
}

}  // namespace infer::server
