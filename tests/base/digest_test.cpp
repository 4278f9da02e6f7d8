#include "base/digest.h"

#include <gtest/gtest.h>

namespace infer::test {
namespace {

std::string hash_in_parts(Digest digest, std::string_view text, std::size_t part) {
  for (std::size_t at = 0; at < text.size(); at += part)
    digest.add(as_bytes(text.substr(at, part)));
  return digest.text();
}

TEST(Digest, GivesTheExamplesOfTheStandard) {
  const std::string million(1'000'000, 'a');
  const std::string two_blocks = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
  for (const std::size_t part : {1, 63, 64, 1000}) {
    for (const Digest& sha256 : {Digest::sha256(), Digest::sha256(/*is_accelerated=*/false)}) {
      EXPECT_EQ(hash_in_parts(sha256, "", part),
                "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
      EXPECT_EQ(hash_in_parts(sha256, two_blocks, part),
                "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
      EXPECT_EQ(hash_in_parts(sha256, million.substr(0, 55), part),
                "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318");
      EXPECT_EQ(hash_in_parts(sha256, million, part),
                "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
    }
    EXPECT_EQ(hash_in_parts(Digest::sha1(), two_blocks, part),
              "84983e441c3bd26ebaae4aa1f95129e5e54670f1");
    EXPECT_EQ(hash_in_parts(Digest::sha1(), million, part),
              "34aa973cd4c4daa4f61eeb2bdbad27316534016f");
  }
}

}  // namespace
}  // namespace infer::test
