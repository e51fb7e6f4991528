#include "capture/memory_copier.hpp"

#include <algorithm>
#include <utility>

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

void MemoryCopier::scan(std::size_t region, std::size_t bytes, bool may_add_regions) {
  std::uint64_t previous = 0;
  for (const std::uint64_t word : std::span(words_).first(bytes / sizeof(std::uint64_t))) {
    const std::uint64_t zone = word >> zone_bits;
    if (zone >= mapped_zones_.size() || !mapped_zones_[zone] || word == previous) continue;
    previous = word;
    const std::optional<std::size_t> target = may_add_regions ? follow(word) : known_allocation(word);
    if (!target) continue;
    launch_.regions[*target].is_pointed_to = true;
    launch_.regions[region].holds_pointers = true;
  }
}

std::vector<std::string> MemoryCopier::copy(std::size_t region, bool may_add_regions) {
  const CapturedRegion source = launch_.regions[region];  // A scan may move the regions.
  std::vector<std::string> hashes;
  for (std::uint64_t offset = 0; offset < source.range.bytes; offset += chunk_bytes) {
    const std::size_t bytes = std::min(chunk_bytes, source.range.bytes - offset);
    words_.resize(std::max(words_.size(), bytes / sizeof(std::uint64_t) + 1));
    const std::span chunk(reinterpret_cast<char*>(words_.data()), bytes);
    memory_.read(source, offset, chunk);
    hashes.push_back(store_.add({chunk.data(), bytes}));
    const bool is_scanned = !source.before.empty() && source.before[hashes.size() - 1] == hashes.back();
    if (!is_scanned && !source.array) scan(region, bytes, may_add_regions);
  }
  return hashes;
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
  std::uint64_t bytes_allowed = 0;
  for (std::size_t region = 0, counted = 0; region < launch_.regions.size(); ++region) {
    if (std::exchange(counted, launch_.regions.size()) < launch_.regions.size()) {
      const std::uint64_t bytes = launch_.bytes();
      if (bytes > max_captured_bytes) {
        throw Refusal("it can reach {} of memory, and the limit is {}; use a smaller input",
                      format_bytes(bytes), format_bytes(max_captured_bytes));
      }
      store_.require_room(bytes - std::exchange(bytes_allowed, bytes));
    }
    std::vector<std::string> hashes = copy(region, true);
    launch_.regions[region].before = std::move(hashes);
  }
}

void MemoryCopier::copy_results() {
  for (std::size_t region = 0; region < launch_.regions.size(); ++region)
    launch_.regions[region].after = copy(region, false);
}

}  // namespace autotune
