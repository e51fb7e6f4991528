#include "capture/memory_copier.hpp"

#include <algorithm>
#include <utility>

#include "support/blocked_signals.hpp"
#include "support/errors.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {

MemoryCopier::MemoryCopier(ProgramMemory& memory, ChunkStore& store, CapturedLaunch& launch)
    : memory_(memory), store_(store), launch_(launch) {
  for (const AddressRange& range : memory.mapped_ranges()) {
    const std::uint64_t last =
        std::min<std::uint64_t>((range.end() - 1) >> zone_bits, mapped_zones_.size() - 1);
    for (std::uint64_t zone = range.address >> zone_bits; zone <= last; ++zone) mapped_zones_.set(zone);
  }
  mapped_zones_.reset(0);  // Words that small are numbers.
}

std::optional<std::size_t> MemoryCopier::known_allocation(std::uint64_t address) const {
  auto above = allocations_.upper_bound(address);
  if (above == allocations_.begin()) return std::nullopt;
  const std::size_t below = (--above)->second;
  return launch_.regions[below].range.holds(address) ? std::optional(below) : std::nullopt;
}

std::optional<std::size_t> MemoryCopier::include(std::uint64_t address) {
  if (const auto known = known_allocation(address)) return known;
  std::optional<CapturedRegion> allocation = memory_.allocation_at(address);
  if (!allocation) return std::nullopt;
  if (launch_.regions.size() >= max_captured_regions)
    throw Refusal("it can reach more than the limit of {} allocations", max_captured_regions);
  allocations_[allocation->range.address] = launch_.regions.size();
  launch_.regions.push_back(std::move(*allocation));
  return launch_.regions.size() - 1;
}

// A pair of small integers looks like a low address, and there may be millions of them. So the driver is
// asked about a page only until it has said no a few times.
std::optional<std::size_t> MemoryCopier::follow(std::uint64_t word) {
  constexpr unsigned page_bits = 21;
  constexpr int most_misses = 16;
  if (const auto known = known_allocation(word)) return known;
  int& misses = misses_[word >> page_bits];
  if (misses >= most_misses) return std::nullopt;
  const std::optional<std::size_t> found = include(word);
  if (!found) ++misses;
  // In a page that has allocations, a miss is only a pointer to the end of one, or to one that was freed.
  if (found) misses = INT32_MIN;
  return found;
}

bool MemoryCopier::may_be_pointer(std::uint64_t word) const {
  const std::uint64_t zone = word >> zone_bits;
  return zone < mapped_zones_.size() && mapped_zones_[zone];
}

void MemoryCopier::scan(std::size_t region, std::span<const std::uint64_t> words, Pass pass) {
  std::uint64_t previous = 0;
  for (const std::uint64_t word : words) {
    if (!may_be_pointer(word) || word == previous) continue;
    previous = word;
    const std::optional<std::size_t> target = pass == Pass::inputs ? follow(word) : known_allocation(word);
    if (!target) continue;
    launch_.regions[*target].is_pointed_to = true;
    launch_.regions[region].holds_pointers = true;
  }
}

// Only the calling thread may use CUDA. So it reads the chunk, and another thread does what takes longer.
MemoryCopier::PendingChunk MemoryCopier::start_chunk(std::size_t region, std::uint64_t offset, Pass pass) {
  const CapturedRegion& source = launch_.regions[region];
  const std::size_t bytes = std::min(chunk_bytes, source.range.bytes - offset);
  PendingChunk chunk{region, store_.borrow_buffer(bytes)};
  const std::span contents(reinterpret_cast<char*>(chunk.buffer.data()), bytes);
  memory_.read(source, offset, contents);

  const auto words = std::span(chunk.buffer).first(source.array ? 0 : bytes / sizeof(std::uint64_t));
  // A chunk that the launch left unchanged was scanned for pointers with the inputs.
  const std::string scanned_hash = pass == Pass::results ? source.before.at(offset / chunk_bytes) : "";
  // A thread is not worth starting for a small chunk. The program's signals must not land on one.
  constexpr std::size_t small_chunk = mebibyte / 4;
  const auto policy =
      bytes <= small_chunk ? std::launch::deferred : std::launch::async | std::launch::deferred;
  const BlockedSignals blocked;
  chunk.stored = std::async(policy, [this, contents, words, scanned_hash] {
    StoredChunk stored{store_.add({contents.data(), contents.size()})};
    if (stored.hash == scanned_hash) return stored;
    const auto first = std::ranges::find_if(words, [&](std::uint64_t word) { return may_be_pointer(word); });
    stored.words_to_scan = {first, words.end()};
    return stored;
  });
  return chunk;
}

void MemoryCopier::finish_oldest(std::deque<PendingChunk>& pending, Pass pass) {
  PendingChunk& chunk = pending.front();
  StoredChunk stored = chunk.stored.get();
  CapturedRegion& source = launch_.regions[chunk.region];
  (pass == Pass::inputs ? source.before : source.after).push_back(std::move(stored.hash));
  scan(chunk.region, stored.words_to_scan, pass);
  store_.return_buffer(std::move(chunk.buffer));
  pending.pop_front();
}

void MemoryCopier::require_room_for_new_regions() {
  if (regions_with_disk_room_ == launch_.regions.size()) return;
  regions_with_disk_room_ = launch_.regions.size();
  const std::uint64_t bytes = launch_.bytes();
  if (bytes > max_captured_bytes) {
    throw Refusal("it can reach {} of memory, and the limit is {}; use a smaller input", format_bytes(bytes),
                  format_bytes(max_captured_bytes));
  }
  store_.require_room(bytes - std::exchange(bytes_with_disk_room_, bytes));
}

void MemoryCopier::copy_regions(Pass pass) {
  constexpr std::size_t most_pending = 6;
  std::deque<PendingChunk> pending;  // If anything throws, destroying these waits for their threads.
  for (std::size_t region = 0; region < launch_.regions.size(); ++region) {
    require_room_for_new_regions();
    for (std::uint64_t offset = 0; offset < launch_.regions[region].range.bytes; offset += chunk_bytes) {
      if (pending.size() == most_pending) finish_oldest(pending, pass);
      pending.push_back(start_chunk(region, offset, pass));
    }
    // The chunks that are still pending may lead to more regions.
    while (region + 1 == launch_.regions.size() && !pending.empty()) finish_oldest(pending, pass);
  }
}

void MemoryCopier::copy_inputs() {
  for (const ArgumentPointer& pointer : possible_pointers(launch_.arguments)) {
    const auto is_in = [&](const CapturedRegion& region) {
      return !region.variable.empty() && region.range.holds(pointer.address);
    };
    // The end of a range is just past its allocation.
    if (std::ranges::none_of(launch_.regions, is_in) && !include(pointer.address))
      (void)include(pointer.address - 1);
  }
  copy_regions(Pass::inputs);
}

void MemoryCopier::copy_results() { copy_regions(Pass::results); }

}  // namespace autotune
