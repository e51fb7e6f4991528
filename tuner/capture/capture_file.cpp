#include "capture/capture_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "profile/profile_json.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"

namespace autotune {
namespace {

constexpr const char* description_file = "capture.json";
constexpr std::int64_t highest_address = std::int64_t{1} << 57U;

Json region_json(const CapturedRegion& region) {
  Json json{{"address", region.range.address}, {"bytes", region.range.bytes}};
  if (!region.variable.empty()) json["variable"] = region.variable;
  if (const auto& array = region.array) {
    json["array"] = {{"width", array->width},   {"height", array->height},     {"depth", array->depth},
                     {"format", array->format}, {"channels", array->channels}, {"flags", array->flags}};
  }
  json.update({{"on_host", region.is_on_host},
               {"pointed_to", region.is_pointed_to},
               {"holds_pointers", region.holds_pointers},
               {"before", region.before},
               {"after", region.after}});
  return json;
}

Json launch_json(const CapturedLaunch& launch) {
  Json json{{"number", launch.number},
            {"site", launch.site},
            {"time_us", launch.time_us},
            {"grid", json_of(launch.shape.grid)},
            {"block", json_of(launch.shape.block)},
            {"shared_bytes", launch.shape.shared_bytes},
            {"cluster", json_of(launch.cluster)},
            {"cooperative", launch.is_cooperative},
            {"carveout", launch.carveout}};
  for (const std::string& argument : launch.arguments) json["arguments"].push_back(to_hex(argument));
  for (const CapturedRegion& region : launch.regions) json["regions"].push_back(region_json(region));
  for (const TextureObject& object : launch.textures) {
    json["textures"].push_back({{"handle", object.handle},
                                {"surface", object.is_surface},
                                {"region", object.buffer},
                                {"offset", object.offset},
                                {"resource", to_hex(object.resource)},
                                {"sampler", to_hex(object.sampler)},
                                {"view", to_hex(object.view)}});
  }
  for (const auto& [address, element] : launch.array_types)
    json["array_types"].push_back({{"address", address}, {"type", info(element).name}});
  for (const auto& [binary, offset] : launch.stack)
    json["stack"].push_back({{"binary", binary}, {"offset", offset}});
  return json;
}

std::uint64_t read_unsigned(const Field& field, std::uint64_t lowest, std::uint64_t highest) {
  return static_cast<std::uint64_t>(
      field.integer(static_cast<std::int64_t>(lowest), static_cast<std::int64_t>(highest)));
}

std::vector<std::string> read_hashes(const Field& parent, const std::string& key) {
  std::vector<std::string> hashes;
  for (const Field& item : parent.items(key)) {
    if (read_hex(item).size() != sizeof(std::uint64_t)) item.fail("expected a hash of 16 digits");
    hashes.push_back(item.text());
  }
  return hashes;
}

ArrayShape read_array(const Field& field, std::uint64_t bytes) {
  constexpr std::uint64_t longest_side = 1 << 18;
  const auto small = [&](const char* key) {
    return static_cast<unsigned>(field.at(key).small_integer(0, 4096));
  };
  const ArrayShape shape{read_unsigned(field.at("width"), 1, longest_side),
                         read_unsigned(field.at("height"), 0, longest_side),
                         read_unsigned(field.at("depth"), 0, longest_side),
                         small("format"),
                         static_cast<unsigned>(field.at("channels").small_integer(1, 4)),
                         small("flags")};
  if (shape.row_bytes() * shape.rows() * shape.slices() != bytes)
    field.fail("it does not have {} bytes", bytes);
  return shape;
}

CapturedRegion read_region(const Field& field) {
  CapturedRegion region{.range = {read_unsigned(field.at("address"), 1, highest_address),
                                  read_unsigned(field.at("bytes"), 1, max_captured_bytes)},
                        .is_on_host = field.flag("on_host"),
                        .is_pointed_to = field.flag("pointed_to"),
                        .holds_pointers = field.flag("holds_pointers"),
                        .before = read_hashes(field, "before"),
                        .after = read_hashes(field, "after")};
  if (const auto variable = field.find("variable")) region.variable = variable->text();
  if (const auto array = field.find("array")) region.array = read_array(*array, region.range.bytes);
  const std::uint64_t chunks = (region.range.bytes + chunk_bytes - 1) / chunk_bytes;
  if (region.before.size() != chunks || (!region.after.empty() && region.after.size() != chunks))
    field.fail("{} bytes take {} chunks", region.range.bytes, chunks);
  return region;
}

TextureObject read_texture(const Field& field, const std::vector<CapturedRegion>& regions) {
  constexpr std::uint64_t highest_handle = 1 << 20;
  const auto region = static_cast<std::size_t>(field.at("region").integer(0, std::ssize(regions) - 1));
  return {read_unsigned(field.at("handle"), 1, highest_handle),
          field.flag("surface"),
          region,
          read_unsigned(field.at("offset"), 0, regions[region].range.bytes - 1),
          read_hex(field.at("resource")),
          read_hex(field.at("sampler")),
          read_hex(field.at("view"))};
}

Dims read_sides(const Field& field, Dims most) {
  const std::vector<Field> sides = field.items();
  if (sides.size() != 3) field.fail("expected [x, y, z]");
  const auto side = [&](std::size_t axis, unsigned highest) {
    return static_cast<unsigned>(sides[axis].integer(1, highest));
  };
  return {side(0, most.x), side(1, most.y), side(2, most.z)};
}

CapturedLaunch read_launch(const Field& field) {
  constexpr Dims largest_block{max_threads_per_block, max_threads_per_block, max_block_z};
  CapturedLaunch launch{
      .shape = {read_sides(field.at("grid"), {INT32_MAX, UINT16_MAX, UINT16_MAX}),
                read_sides(field.at("block"), largest_block), field.at("shared_bytes").integer(0, INT32_MAX)},
      .cluster = read_sides(field.at("cluster"), largest_block),
      .is_cooperative = field.flag("cooperative"),
      .carveout = field.at("carveout").small_integer(-1, 100),
      .number = field.at("number").integer(1),
      .time_us = std::clamp(field.at("time_us").number(), 0.0, 1e12),
      .site = field.at("site").text()};
  for (const Field& argument : field.items("arguments")) launch.arguments.push_back(read_hex(argument));
  for (const Field& region : field.items("regions")) launch.regions.push_back(read_region(region));
  for (const Field& object : field.items("textures"))
    launch.textures.push_back(read_texture(object, launch.regions));
  for (const Field& array : field.items("array_types")) {
    const std::optional<Element> element = parse_element(array.at("type").text());
    if (!element) array.at("type").fail("expected the type of a number, such as float32");
    launch.array_types[read_unsigned(array.at("address"), 1, highest_address)] = element.value();
  }
  for (const Field& frame : field.items("stack"))
    launch.stack.push_back({frame.at("binary").text(), read_unsigned(frame.at("offset"), 0, INT64_MAX)});
  return launch;
}

Capture checked_capture(const fs::path& folder) try {
  Capture capture = read_capture(folder / description_file);
  for (const std::string& chunk : capture.chunks()) {
    if (hash(read_file(capture.file_of(chunk), max_code_bytes)) != chunk)
      throw BadInput("{} has changed since it was written", capture.file_of(chunk).string());
  }
  return capture;
} catch (const NewerFormat&) {
  throw;
} catch (const BadInput& error) {
  throw BadInput("the capture {} is damaged: {}; copy it again, or capture the program again",
                 folder.string(), error.what());
}

/// The first of NAME, NAME-2 and so on that is free, or that holds a capture of this kernel.
fs::path place_for(const Capture& capture, const fs::path& parent) {
  for (int number = 1;; ++number) {
    fs::path folder = parent / (number == 1 ? capture.name() : fmt::format("{}-{}", capture.name(), number));
    if (!fs::exists(fs::symlink_status(folder))) return folder;
    try {
      const Capture other = read_capture(folder / description_file);
      if (other.symbol == capture.symbol && other.program == capture.program && other.gpu == capture.gpu)
        return folder;
    } catch (const BadInput&) {
      continue;  // It is something else of the user's, so it stays.
    }
  }
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  return fmt::format("{:02x}", fmt::join(start, start + bytes.size(), ""));
}

std::string read_hex(const Field& field) {
  const std::string digits = field.text();
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    unsigned char byte = 0;
    const char* end = digits.data() + std::min(at + 2, digits.size());
    if (std::from_chars(&digits[at], end, byte, 16).ptr - &digits[at] != 2)
      field.fail("expected pairs of hexadecimal digits");
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

Json json_of(const Capture& capture) {
  Json json{{"format_version", capture_format_version},
            {"symbol", capture.symbol},
            {"gpu", json_of(capture.gpu)},
            {"program", capture.program},
            {"code", capture.code}};
  if (capture.function_shared_limit) json["function_shared_limit"] = *capture.function_shared_limit;
  for (const CapturedLaunch& launch : capture.launches) json["launches"].push_back(launch_json(launch));
  return json;
}

Capture parse_capture(const Json& document, const std::string& origin) {
  require_version(document, origin, capture_format_version);
  const Field root(document, origin);
  Capture capture{.symbol = root.at("symbol").text(),
                  .gpu = read_gpu(root.at("gpu")),
                  .program = root.at("program").text(),
                  .code = read_hashes(root, "code")};
  if (const auto limit = root.find("function_shared_limit"))
    capture.function_shared_limit = limit->integer(0, INT32_MAX);
  for (const Field& launch : root.items("launches")) capture.launches.push_back(read_launch(launch));
  if (capture.code.empty() || capture.launches.empty()) root.fail("it needs \"code\" and \"launches\"");
  return capture;
}

Capture read_capture(const fs::path& file) {
  Capture capture = parse_capture(read_json(file, max_run_bytes), file);
  capture.folder = fs::absolute(file).parent_path();
  return capture;
}

std::vector<Capture> open_captures(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder / description_file, error) || fs::is_directory(folder / "data", error))
    return {checked_capture(folder)};
  std::set<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (is_file(entry.path() / description_file) && !entry.path().filename().string().starts_with('.'))
      folders.insert(entry.path());
  }
  if (folders.empty()) {
    throw BadInput("{} holds no capture{}; name a folder that `autotune capture` wrote", folder.string(),
                   error ? fmt::format(" ({})", error.message()) : "");
  }
  std::vector<Capture> captures;
  captures.reserve(folders.size());
  for (const fs::path& each : folders) captures.push_back(checked_capture(each));
  return captures;
}

void write_description(const Capture& capture, const fs::path& folder) {
  replace_private_file(folder / description_file, format_json(json_of(capture)));
}

fs::path save_capture(const Capture& capture, const fs::path& parent) try {
  const TemporaryFolder scratch(parent);
  const fs::path fresh = scratch.path() / "new";
  for (const fs::path& folder : {fresh, fresh / "data"}) fs::create_directory(folder, scratch.path());
  for (const std::string& chunk : capture.chunks()) {
    std::error_code has_no_links;
    fs::create_hard_link(capture.file_of(chunk), fresh / "data" / chunk, has_no_links);
    if (has_no_links) fs::copy_file(capture.file_of(chunk), fresh / "data" / chunk);
  }
  write_description(capture, fresh);
  fs::path folder = place_for(capture, parent);
  if (fs::exists(folder)) fs::rename(folder, scratch.path() / "old");
  fs::rename(fresh, folder);
  return folder;
} catch (const fs::filesystem_error& error) {
  throw BadInput("cannot write a capture in {}: {}", parent.string(), error.code().message());
}

}  // namespace autotune
