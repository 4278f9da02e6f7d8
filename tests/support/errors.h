#pragma once

#include <gmock/gmock.h>

#include <string>

#include "infer/error.h"

namespace infer::test {

/// Matches a callable that throws an Error with this code, whose message holds `text`:
///   EXPECT_THAT([&] { Model::load(path); }, fails_with(ErrorCode::bad_model, "truncated"));
inline auto fails_with(ErrorCode code, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(text))));
}

}  // namespace infer::test
