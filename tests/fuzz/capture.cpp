// The description of a capture, or the winners of one.
#include "capture/capture_file.hpp"
#include "capture/run/winners.hpp"
#include "core/block_freedom.hpp"
#include "fuzz/harnesses.hpp"

namespace autotune {

bool fuzz::capture(std::string_view input) {
  if (const auto kernel =
          accepted([&] { return parse_winners(parse_json(std::string(input), "it"), "it"); })) {
    for (const AppliedWinner& winner : kernel->winners) {
      const auto other = replacement_for(*kernel, winner.measured);
      require(!other || threads_of(other->shape.grid, other->shape.block) ==
                            threads_of(winner.measured.grid, winner.measured.block),
              "a replacement keeps the threads");
    }
    return true;
  }
  const auto parsed = accepted([&] { return parse_capture(parse_json(std::string(input), "it"), "it"); });
  if (!parsed) return false;
  const Json written = json_of(*parsed);
  require(json_of(parse_capture(written, "it")) == written, "a capture reads back as it was written");
  require(parsed->name().find('/') == std::string::npos, "a name stays within its folder");
  for (const CapturedLaunch& launch : parsed->launches) {
    for (const CapturedRegion& region : launch.regions)
      require(!parsed->stored(region.before, 0, region.range.bytes).empty(), "a region has its bytes");
    for (const ArgumentPointer& pointer : possible_pointers(launch.arguments))
      (void)launch.region_at(pointer.address);
  }
  return true;
}

}  // namespace autotune
