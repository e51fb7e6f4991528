#include "core/captured_data.hpp"

#include <algorithm>

namespace autotune {

std::vector<AddressRange> pages_of(std::vector<AddressRange> ranges, std::uint64_t page_bytes,
                                   std::uint64_t gap) {
  std::ranges::sort(ranges, {}, &AddressRange::address);
  std::vector<AddressRange> runs;
  for (const AddressRange& range : ranges) {
    const std::uint64_t start = range.address / page_bytes * page_bytes;
    const std::uint64_t end = (range.end() + page_bytes - 1) / page_bytes * page_bytes;
    if (runs.empty() || start > runs.back().end() + gap) runs.push_back({start, 0});
    runs.back().bytes = std::max(runs.back().end(), end) - runs.back().address;
  }
  return runs;
}

std::uint64_t ArrayShape::row_bytes() const {
  // The cases are the unsigned, signed and floating-point values of CUarray_format.
  switch (format) {
    case 0x01:
    case 0x08: return width * channels;
    case 0x02:
    case 0x09:
    case 0x10: return width * channels * 2;
    case 0x03:
    case 0x0a:
    case 0x20: return width * channels * 4;
    default: return 0;
  }
}

}  // namespace autotune
