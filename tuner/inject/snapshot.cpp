#include "inject/snapshot.hpp"

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune::inject {
namespace {

constexpr std::size_t alignment = 16;
constexpr std::size_t pairs_a_piece = 3;  // before, within and after its written bytes

}  // namespace

Snapshot::Snapshot(std::span<const Allocation> allocations, cudaStream_t stream)
    : stream_(stream),
      scratch_((pairs_a_piece * allocations.size() + 1) * (sizeof(BytePair) + sizeof(Difference))) {
  std::vector<BytePair> pairs;
  for (const Allocation& allocation : allocations) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers
    pieces_.push_back({reinterpret_cast<std::byte*>(allocation.address), allocation.bytes});
    pairs.push_back({pieces_.back().live, nullptr, allocation.bytes});
  }
  save(pairs, before_);
  for (std::size_t i = 0; i < pieces_.size(); ++i) pieces_[i].before = pairs[i].b;
  // Reading managed memory from a kernel brings it to the GPU, so that no trial is timed with its page
  // faults.
  (void)changes();
}

void Snapshot::save(std::vector<BytePair>& pairs, device::FencedMemory& store) const {
  constexpr std::size_t left_for_the_driver = std::size_t{64} << 20U;
  std::size_t needed = 1;
  for (const BytePair& pair : pairs) needed += pair.bytes + alignment;
  std::size_t free = 0;
  std::size_t total = 0;
  AUTOTUNE_CUDA(cudaMemGetInfo(&free, &total));
  if (needed + left_for_the_driver > free) {
    throw Refusal("a copy of the program's memory needs {} and {} is free; use a smaller input",
                  format_bytes(needed), format_bytes(free));
  }
  store = device::FencedMemory(needed);
  std::byte* next = store.data();
  for (BytePair& pair : pairs) {
    next += (reinterpret_cast<std::uintptr_t>(pair.a) - reinterpret_cast<std::uintptr_t>(next)) % alignment;
    device::copy(next, pair.a, pair.bytes, stream_);
    pair.b = std::exchange(next, next + pair.bytes);
  }
}

std::vector<Snapshot::Span> Snapshot::differences(const std::vector<BytePair>& pairs) {
  std::vector<Difference> found(pairs.size());
  auto* device_pairs = reinterpret_cast<BytePair*>(scratch_.data());
  auto* device_found = reinterpret_cast<Difference*>(device_pairs + pairs.size());
  device::copy(device_pairs, pairs.data(), std::span(pairs).size_bytes(), stream_);
  AUTOTUNE_CUDA(cudaMemsetAsync(device_found, 0, std::span(found).size_bytes(), stream_));
  find_differences(device_pairs, pairs.size(), device_found, stream_);
  device::copy(found.data(), device_found, std::span(found).size_bytes(), stream_);
  AUTOTUNE_CUDA(cudaStreamSynchronize(stream_));

  std::vector<Span> spans(pairs.size());
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (found[i].end > 0) spans[i] = {~found[i].inverted_first, found[i].end, found[i].words};
  }
  return spans;
}

std::vector<Snapshot::Span> Snapshot::changes() {
  std::vector<BytePair> pairs;
  pairs.reserve(pieces_.size());
  for (const Piece& piece : pieces_) pairs.push_back({piece.live, piece.before, piece.bytes});
  return differences(pairs);
}

void Snapshot::adopt() {
  after_ = {};
  const std::vector<Span> spans = changes();
  std::vector<BytePair> pairs(pieces_.size());
  for (std::size_t i = 0; i < pieces_.size(); ++i)
    pairs[i] = {pieces_[i].live + spans[i].begin, nullptr, spans[i].bytes()};
  save(pairs, after_);
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    pieces_[i].written = spans[i];
    pieces_[i].after = pairs[i].b;
  }
}

std::uint64_t Snapshot::changed_words() const {
  std::uint64_t words = 0;
  for (const Piece& piece : pieces_) words += piece.written.changed_words;
  return words;
}

std::string Snapshot::compare() {
  std::vector<BytePair> pairs;
  for (const Piece& piece : pieces_) {
    const auto [begin, end, words] = piece.written;
    pairs.push_back({piece.live, piece.before, begin});
    pairs.push_back({piece.live + begin, piece.after, end - begin});
    pairs.push_back({piece.live + end, piece.before + end, piece.bytes - end});
  }
  const std::vector<Span> spans = differences(pairs);
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (spans[i].bytes() == 0) continue;
    const Piece& piece = pieces_[i / pairs_a_piece];
    return fmt::format("byte {} of an allocation of {} differs", pairs[i].a + spans[i].begin - piece.live,
                       format_bytes(piece.bytes));
  }
  return {};
}

void Snapshot::undo_result() {
  for (const Piece& piece : pieces_)
    device::copy(piece.live + piece.written.begin, piece.before + piece.written.begin, piece.written.bytes(),
                 stream_);
}

void Snapshot::restore() {
  const std::vector<Span> spans = changes();
  for (std::size_t i = 0; i < pieces_.size(); ++i)
    device::copy(pieces_[i].live + spans[i].begin, pieces_[i].before + spans[i].begin, spans[i].bytes(),
                 stream_);
  AUTOTUNE_CUDA(cudaStreamSynchronize(stream_));
}

std::vector<std::size_t> pointers_in(const Allocation& allocation, std::span<const Allocation> all,
                                     cudaStream_t stream) {
  std::vector<AddressRange> ranges;
  ranges.reserve(all.size());
  for (const Allocation& other : all) ranges.push_back({other.address, other.address + other.bytes});
  const auto device_ranges = device::make_device_array<AddressRange>(ranges.size());
  device::copy(device_ranges.get(), ranges.data(), std::span(ranges).size_bytes(), stream);
  find_pointers({allocation.address, allocation.address + allocation.bytes}, device_ranges.get(),
                ranges.size(), stream);
  device::copy(ranges.data(), device_ranges.get(), std::span(ranges).size_bytes(), stream);
  AUTOTUNE_CUDA(cudaStreamSynchronize(stream));

  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (ranges[i].is_pointed_to != 0) indices.push_back(i);
  }
  return indices;
}

}  // namespace autotune::inject
