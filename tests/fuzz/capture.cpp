// The description of a capture.
#include "capture/capture_file.hpp"
#include "fuzz/harnesses.hpp"

namespace autotune {

bool fuzz::capture(std::string_view input) {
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
