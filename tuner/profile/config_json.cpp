#include "profile/config_json.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/text.hpp"

namespace autotune {

Json json_of(const Dims& dims) { return {dims.x, dims.y, dims.z}; }

Json json_of(const Values& values) {
  Json json = Json::object();
  for (const auto& [name, value, cpp_name] : values)
    json[name] = cpp_name.empty() ? Json(value) : Json(cpp_name);
  return json;
}

NamedValue read_parameter_value(const std::string& name, const Field& field) {
  if (field.json().is_string() && is_identifier(field.text().substr(0, 1)))
    return field.blame([&] { return with_cpp_name(name, field.text()); });
  return {name, field.integer()};
}

Json json_of(const KernelConfig& config) {
  Json json{{"block", json_of(config.block)}, {"waves", config.waves}, {"params", json_of(config.params)}};
  if (config.carveout >= 0) json["carveout"] = config.carveout;
  if (config.max_registers > 0) json["max_registers"] = config.max_registers;
  if (config.bounds.are_set()) json["bounds"] = json_of(config.bounds);
  return json;
}

Json json_of(const LaunchBounds& bounds) {
  Json json{{"max_threads", bounds.max_threads}, {"min_blocks", bounds.min_blocks}};
  if (bounds.spills_to_shared) json["spills_to_shared"] = true;
  return json;
}

LaunchBounds read_bounds(const Field& config) {
  const auto field = config.find("bounds");
  if (!field) return {};
  field->allow({"max_threads", "min_blocks", "spills_to_shared"});
  return {field->at("max_threads").small_integer(1, max_threads_per_block),
          field->at("min_blocks").small_integer(1, 64), field->flag("spills_to_shared")};
}

Json json_of(const GpuModel& gpu) {
  return {{"name", gpu.name}, {"compute_capability", gpu.compute_capability}, {"sm_count", gpu.sm_count}};
}

Dims read_dims(const Field& field) {
  const std::vector<Field> items = field.items();
  if (items.empty() || items.size() > 3) field.fail("expected one to three numbers");
  const auto side = [&](std::size_t axis) {
    return axis < items.size() ? static_cast<unsigned>(items[axis].integer(1, max_threads_per_block)) : 1U;
  };
  const Dims dims{side(0), side(1), side(2)};
  if (dims.volume() > max_threads_per_block || dims.z > max_block_z) {
    field.fail("the product may be at most {}, and z at most {}", max_threads_per_block, max_block_z);
  }
  return dims;
}

BlockFreedom read_block_freedom(const Field& field) {
  const auto* const name = std::ranges::find(block_freedom_names, field.text());
  if (name == block_freedom_names.end())
    field.fail("expected one of {}", fmt::join(block_freedom_names, ", "));
  return static_cast<BlockFreedom>(name - block_freedom_names.begin());
}

GpuModel read_gpu(const Field& field) {
  field.allow({"name", "compute_capability", "sm_count"});
  return {field.at("name").text(), field.at("compute_capability").small_integer(10, 9999),
          field.at("sm_count").small_integer(1, 65535)};
}

}  // namespace autotune
