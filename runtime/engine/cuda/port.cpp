#include "engine/cuda/port.h"

#include <algorithm>
#include <cstring>

namespace infer::cuda {

Port::Port(const Device& device, const Arena& arena, std::span<std::byte> inbox, WorkerPool* pool)
    : device_(device), arena_(arena), inbox_(inbox), pool_(pool) {
  const std::size_t bytes = arena.input_bytes() + arena.alarm_offset() + sizeof(int);
  pinned_ = create<decltype(pinned_)>(fmt::format("pin {} of host memory", size_text(bytes)),
                                      cu().cuMemHostAlloc, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
  std::memset(pinned_.get(), 0, bytes);
}

Queue Port::queue(void* workspace) const {
  Queue queue = device_.queue(workspace);
  queue.inputs = inbox_.empty() ? inputs() : inbox_.data();
  queue.outputs = outputs();
  return queue;
}

void Port::stage(std::span<const Entrance> entrances, const Operands& buffers) const {
  for (const Entrance& entrance : entrances) {
    const std::span input(buffers.in<std::byte>(entrance.input), entrance.type.bytes());
    const std::size_t offset = arena_.input_offset(entrance.input);
    if (inbox_.empty()) {
      std::ranges::copy(input, inputs() + offset);
    } else {
      upload(input, offset);
    }
  }
  if (!inbox_.empty()) record(filled_, device_.upload_stream());
}

// Uploads in pieces, so that one piece is transferred while the next is being staged. Staging uses
// the pool, since one thread copies more slowly than the bus.
void Port::upload(std::span<const std::byte> input, std::size_t offset) const {
  constexpr std::size_t piece_bytes = std::size_t{2} << 20U;
  constexpr int64_t shares = 16;
  std::optional<infer::Team> team;
  if (pool_ != nullptr) team.emplace(*pool_);
  for (std::size_t done = 0; done < input.size(); done += piece_bytes) {
    const std::span piece = input.subspan(done, std::min(piece_bytes, input.size() - done));
    std::byte* staged = inputs() + offset + done;
    const auto copy_share = [&](int64_t index, int /*worker*/) {
      const Range range = share(std::ssize(piece), shares, index);
      std::copy(piece.data() + range.begin, piece.data() + range.end, staged + range.begin);
    };
    if (team) {
      team->for_each(shares, copy_share);
    } else {
      std::ranges::copy(piece, staged);
    }
    check(cu().cuMemcpyHtoDAsync_v2(device_pointer(&inbox_[offset + done]), staged, piece.size(),
                                    device_.upload_stream()),
          "copy an input to the GPU");
  }
}

void Port::run() const {
  {
    const auto turn = device_.turn();
    CUstream stream = device_.queue().stream;
    if (!inbox_.empty()) follow(stream, filled_);
    replay().launch();
    record(done_, stream);
  }
  device_.wait(done_);
}

bool Port::has_alarm() const { return outputs()[arena_.alarm_offset()] != std::byte{}; }

}  // namespace infer::cuda
