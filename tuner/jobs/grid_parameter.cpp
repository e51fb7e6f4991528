#include "jobs/grid_parameter.hpp"

#include <algorithm>
#include <set>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

bool is_partial_result(const Json& argument) {
  const Json count = argument.value("count", Json());
  return (count == "grid_x" || count == "blocks_x") && argument.value("access", "") == "out";
}

}  // namespace

std::vector<std::string> per_block_outputs(const Json& spec) {
  std::vector<std::string> names;
  if (spec.value("grid", Json()) != Json::array({"blocks_x"})) return names;
  for (const Json& argument : spec.at("args")) {
    if (is_partial_result(argument)) {
      names.push_back(argument.at("name"));
    } else if (mentions(argument.dump(), "grid_x") || mentions(argument.dump(), "blocks_x")) {
      return {};  // Each block has data of its own, so the grid is the size of the problem.
    }
  }
  return names;
}

void make_grid_a_parameter(Json& spec, int sm_count) {
  if (per_block_outputs(spec).empty())
    throw BadInput(
        "--tune-grid is for a kernel with a fixed grid that leaves one result for each block; leave it out");
  const std::int64_t own = spec["sizes"][0]["blocks_x"];
  std::set values{own};
  for (std::int64_t blocks = sm_count; blocks <= 32 * std::int64_t{sm_count}; blocks *= 2)
    values.insert(blocks);
  spec["params"]["blocks_x"] = values;
  spec["baseline"]["blocks_x"] = own;
  // A new key may move all that an object holds, so this reference is taken after the last one.
  Json& size = spec["sizes"][0];
  size.erase("blocks_x");
  if (size.empty()) size["n"] = 1;
  if (spec.contains("axes")) std::erase(spec["axes"].get_ref<Json::array_t&>(), "blocks_x");
  if (spec.contains("axes") && spec["axes"].empty()) spec.erase("axes");
  for (Json& argument : spec["args"]) {
    if (is_partial_result(argument)) argument.update({{"count", "grid_x"}, {"compare", "sum"}});
  }
}

}  // namespace autotune
