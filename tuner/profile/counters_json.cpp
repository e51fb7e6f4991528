#include "profile/counters_json.hpp"

#include "profile/amounts.hpp"

#include <array>
#include <utility>

namespace autotune {
namespace {

constexpr std::array<std::pair<const char*, std::optional<double> Counters::*>, 6> figures{{
    {"achieved_occupancy", &Counters::achieved_occupancy},
    {"dram_gb_per_s", &Counters::dram_gb_per_s},
    {"dram_share", &Counters::dram_share},
    {"l2_gb_per_s", &Counters::l2_gb_per_s},
    {"l2_share", &Counters::l2_share},
    {"sm_share", &Counters::sm_share},
}};

}  // namespace

Json counters_json(const Counters& counters) {
  Json json;
  for (const auto& [key, member] : figures) {
    const std::optional<double>& value = counters.*member;
    json[key] = value ? Json(rounded(*value, 4)) : Json();
  }
  Json& stalls = json["stalls"] = Json::array();
  for (const Stall& stall : counters.stalls)
    stalls.push_back({{"reason", stall.reason}, {"share", rounded(stall.share, 4)}});
  return json;
}

Counters read_counters(const Field& field) {
  Counters counters;
  for (const auto& [key, member] : figures) {
    const std::optional<Field> figure = field.find(key);
    if (figure && !figure->json().is_null()) counters.*member = read_amount(*figure);
  }
  for (const Field& stall : field.items("stalls"))
    counters.stalls.push_back({stall.at("reason").identifier(), read_amount(stall.at("share"))});
  return counters;
}

}  // namespace autotune
