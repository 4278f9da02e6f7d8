// The file is an 8-byte length, a JSON header of that length, and then the tensors.
#include "hub/safetensors.h"

#include <bit>
#include <cstring>

#include "base/file.h"
#include "base/json.h"

namespace infer::hub {
namespace {

void check_apart(const Weights& weights) {
  std::multimap<std::uint64_t, const Weights::value_type*> by_offset;
  for (const auto& entry : weights) {
    if (entry.second.length > 0) by_offset.emplace(entry.second.offset, &entry);
  }
  for (const Weights::value_type* last = nullptr; const auto& [offset, entry] : by_offset) {
    if (last != nullptr && offset < last->second.offset + last->second.length)
      fail(ErrorCode::bad_model, "its '{:.100}' and '{:.100}' overlap", last->first, entry->first);
    last = entry;
  }
}

}  // namespace

Weights read_safetensors(const std::filesystem::path& path) {
  constexpr std::uint64_t longest_header = 1U << 24U;
  const InputFile file(path);
  const std::string head = file.read(256);
  if (const std::string_view mistake = failed_download(head); !mistake.empty())
    fail(ErrorCode::bad_model, "the file is {}", mistake);
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t length = 0;
  std::memcpy(&length, head.data(), std::min(head.size(), sizeof length));
  const std::uint64_t start = sizeof length + length;
  if (length > longest_header || start > file.size())
    fail(ErrorCode::bad_model, "it is not a safetensors file, or it is truncated");
  file.seek(sizeof length);
  const Json header = parse_json(file.read(length));

  Weights weights;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") continue;
    const auto offsets = field<std::array<std::uint64_t, 2>>(entry, "data_offsets");
    const auto shape = field<Shape>(entry, "shape");
    const auto is_size = [](int64_t size) { return size >= 0 && size < int64_t{1} << 31U; };
    if (!offsets || !shape || (*offsets)[0] > (*offsets)[1] ||
        !std::ranges::all_of(*shape, is_size)) {
      fail(ErrorCode::bad_model, "its entry for '{:.100}' is damaged", name);
    }
    if ((*offsets)[1] > file.size() - start)
      fail(ErrorCode::bad_model, "the file is truncated: it ends before '{:.100}' does", name);
    weights[name] = {field<std::string>(entry, "dtype").value_or(""), *shape, start + (*offsets)[0],
                     (*offsets)[1] - (*offsets)[0]};
  }
  check_apart(weights);
  return weights;
}

}  // namespace infer::hub
