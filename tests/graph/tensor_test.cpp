#include "infer/tensor.h"

#include "base/file.h"
#include "base/slab.h"
#include "support/errors.h"
#include "support/harness.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& dict, const std::string& data) {
  return "\x93NUMPY\1\0"s + static_cast<char>(dict.size()) + '\0' + dict + data;
}

TEST(Tensor, BorrowsWithoutCopyingAndKeepsConstDataReadOnly) {
  std::vector<float> values{1, 2};
  Tensor::borrow(values, {2}).mutable_values<float>()[1] = 5;
  EXPECT_EQ(values[1], 5);
  Tensor frozen = Tensor::borrow(std::as_const(values), {1, 2});
  EXPECT_EQ(frozen.values<float>().data(), values.data());
  EXPECT_THAT([&] { return frozen.mutable_bytes(); },
              fails_with(ErrorCode::bad_argument, "read-only"));
}

TEST(Tensor, RefusesWhatCannotBe) {
  std::vector<float> values{1, 2};
  EXPECT_THAT([&] { Tensor::borrow(values, {3}); },
              fails_with(ErrorCode::bad_argument, "12 bytes, not 8"));
  EXPECT_THAT([&] { return Tensor::borrow(values, {2}).values<int>(); },
              fails_with(ErrorCode::bad_argument, "holds float32"));
  EXPECT_THAT([] { return Tensor(DataType::uint8, {-1}); },
              fails_with(ErrorCode::bad_argument, "negative"));
  EXPECT_THAT([] { return Tensor(DataType::uint8, Shape(4, 1 << 20)); },
              fails_with(ErrorCode::limit_exceeded, "2^40"));
}

TEST(Npy, IsWrittenAsNumPyWritesIt) {
  const ScratchFolder folder;
  make_vector<std::uint8_t>({65, 66}).save(folder.path() / "a.npy");
  const std::string dict = "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(InputFile(folder.path() / "a.npy").read(999),
            npy(dict + std::string(117 - dict.size(), ' ') + "\n", "AB"));
}

TEST(Npy, RoundTripsEveryRankAndType) {
  const ScratchFolder folder;
  for (const Tensor& tensor :
       {make_tensor<double>({0.1}, {}), make_tensor<int64_t>({1, -2}, {2, 1}),
        make_tensor<float>({}, {0, 3}), make_vector<std::int8_t>({-1})}) {
    tensor.save(folder.path() / "a.npy");
    EXPECT_TRUE(are_close({{Tensor::load(folder.path() / "a.npy")}}, {&tensor, 1}, 0));
  }
}

TEST(Npy, ReadsFortranOrderAndBigEndian) {
  ScratchFolder folder;
  const auto path =
      folder.write("a.npy", npy("{'descr': '>i4', 'fortran_order': True, 'shape': (2, 2)}",
                                "\0\0\0\1\0\0\0\3\0\0\0\2\0\0\1\0"s));
  EXPECT_TRUE(are_close({{Tensor::load(path)}}, {{make_tensor<int>({1, 2, 3, 256}, {2, 2})}}, 0));
}

TEST(Npy, EveryTruncationIsBadInput) {
  ScratchFolder folder;
  const std::string whole = npy("{'descr': '<f4', 'fortran_order': False, 'shape': (1,)}", "1234");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const auto path = folder.write("a.npy", whole.substr(0, size));
    EXPECT_THAT([&] { Tensor::load(path); }, fails_with(ErrorCode::bad_input, "a.npy: ")) << size;
  }
}

TEST(Tensor, IsCopiedForWritingOnlyIfAnotherCouldSeeIt) {
  Tensor tensor = make_vector<float>({1, 2});
  const std::byte* address = tensor.bytes().data();
  unshared(tensor).mutable_values<float>()[0] = 7;
  unshared(reshaped(tensor, {2, 1})).mutable_values<float>()[1] = 7;
  EXPECT_THAT(tensor.values<float>(), testing::ElementsAre(1, 2));
  EXPECT_EQ(unshared(std::move(tensor)).bytes().data(), address);
}

TEST(Slab, FreeingAPieceLeavesItsNeighbours) {
  std::vector<Slab::Piece> pieces;
  Slab slab;
  for (const std::size_t size : {0, 20'001, 5, 50'003, 70'000, 16'385, 30'000}) {
    pieces.push_back(slab.allocate(size));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pieces.back().bytes.data()) % Buffer::alignment, 0);
    std::ranges::fill(pieces.back().bytes, static_cast<std::byte>(size));
  }
  slab = {};
  pieces[3] = pieces[5] = {};
  for (const auto& [bytes, owner] : pieces) {
    EXPECT_EQ(std::ranges::count(bytes, static_cast<std::byte>(bytes.size())), bytes.size());
  }
}

}  // namespace
}  // namespace infer::test
