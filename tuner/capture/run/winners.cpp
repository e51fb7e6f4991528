#include "capture/run/winners.hpp"

#include <algorithm>
#include <map>

#include "capture/capture_file.hpp"
#include "profile/amounts.hpp"
#include "profile/profile_folder.hpp"
#include "profile/profile_json.hpp"
#include "profile/trials_json.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"

namespace autotune {
namespace {

fs::path winners_folder(const fs::path& profile_folder) { return profile_folder / "winners"; }

fs::path code_file(const fs::path& profile_folder, const AppliedWinner& winner) {
  return winners_folder(profile_folder) / (winner.cubin_hash + ".cubin");
}

KernelWinners read_winners(const fs::path& file) {
  return parse_winners(read_json(file, max_spec_bytes), file);
}

AppliedWinner read_applied_winner(const Field& field) {
  AppliedWinner winner{{read_any_dims(field.at("grid")), read_dims(field.at("block")),
                        field.at("shared_bytes").integer(0, INT32_MAX)},
                       read_dims(field.at("new_block")),
                       read_bounds(field),
                       {},
                       read_amount(field.at("baseline_us")),
                       read_amount(field.at("time_us")),
                       field.flag("dropped")};
  if (!winner.bounds.are_set()) return winner;
  if (read_hex(field.at("cubin")).size() != sizeof(std::uint64_t))
    field.at("cubin").fail("expected a hash of 16 digits");
  winner.cubin_hash = field.at("cubin").text();
  return winner;
}

/// The grid that has the launch's own threads on each axis with `block`, if there is one that CUDA allows.
std::optional<Dims> grid_with_same_threads(const Shape& launch, Dims block) {
  Dims grid;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t threads = threads_of(launch.grid, launch.block).at(axis);
    const std::int64_t side = sides_of(block).at(axis);
    if (threads % side != 0 || threads / side > (axis == 0 ? INT32_MAX : UINT16_MAX)) return std::nullopt;
    grid = with_side(grid, axis, static_cast<unsigned>(threads / side));
  }
  return grid;
}

}  // namespace

bool KernelWinners::has_winner() const { return !std::ranges::all_of(winners, &AppliedWinner::is_dropped); }

std::string KernelWinners::file_name() const {
  return fmt::format("{}-{}.json", Capture{.symbol = symbol}.name(),
                     hash(fmt::format("{} {} {} {}", symbol, code_hash, gpu.name, gpu.sm_count)));
}

bool repays_replacing(const AppliedWinner& winner) {
  constexpr double least_saving_us = 1;
  constexpr double least_speedup = 1.02;
  return winner.baseline_us - winner.time_us >= least_saving_us &&
         winner.baseline_us >= least_speedup * winner.time_us;
}

std::optional<std::size_t> nearest_tuned(const KernelWinners& kernel, const Shape& launch) {
  constexpr double farthest = 2;
  std::optional<std::size_t> nearest;
  double least_distance = farthest;
  for (std::size_t i = 0; i < kernel.winners.size(); ++i) {
    const Shape& measured = kernel.winners[i].measured;
    if (measured.block != launch.block || measured.shared_bytes != launch.shared_bytes) continue;
    const auto ratio = [](double a, double b) { return std::max(a, b) / std::min(a, b); };
    const double distance = std::max(
        {ratio(measured.grid.x, launch.grid.x), ratio(measured.grid.y, launch.grid.y),
         ratio(measured.grid.z, launch.grid.z),
         ratio(static_cast<double>(measured.grid.volume()), static_cast<double>(launch.grid.volume()))});
    if (distance <= least_distance) std::tie(nearest, least_distance) = std::pair(i, distance);
  }
  return nearest;
}

std::optional<Replacement> replacement_for(const KernelWinners& kernel, const Shape& launch) {
  const std::optional<std::size_t> nearest = nearest_tuned(kernel, launch);
  if (!nearest || kernel.winners[*nearest].is_dropped) return std::nullopt;
  const Dims& block = kernel.winners[*nearest].block;
  const std::optional<Dims> grid = grid_with_same_threads(launch, block);
  return grid ? std::optional(Replacement{*nearest, {*grid, block, launch.shared_bytes}}) : std::nullopt;
}

Json json_of(const KernelWinners& kernel) {
  Json json{{"format_version", winners_format_version},
            {"symbol", kernel.symbol},
            {"gpu", json_of(kernel.gpu)},
            {"code", kernel.code_hash},
            {"program", kernel.program},
            {"winners", Json::array()}};
  for (const AppliedWinner& winner : kernel.winners) {
    Json& item = json["winners"].emplace_back(Json{{"grid", json_of(winner.measured.grid)},
                                                   {"block", json_of(winner.measured.block)},
                                                   {"shared_bytes", winner.measured.shared_bytes},
                                                   {"new_block", json_of(winner.block)},
                                                   {"baseline_us", winner.baseline_us},
                                                   {"time_us", winner.time_us},
                                                   {"dropped", winner.is_dropped}});
    if (winner.bounds.are_set())
      item.update({{"bounds", json_of(winner.bounds)}, {"cubin", winner.cubin_hash}});
  }
  if (!kernel.never_waiting.empty()) json["never_waiting"] = kernel.never_waiting;
  return json;
}

KernelWinners parse_winners(const Json& document, const std::string& origin) {
  require_version(document, origin, winners_format_version);
  const Field root(document, origin);
  KernelWinners kernel{root.at("symbol").text(), read_gpu(root.at("gpu")), root.at("code").text(),
                       root.at("program").text()};
  for (const Field& winner : root.items("winners")) kernel.winners.push_back(read_applied_winner(winner));
  kernel.never_waiting = root.texts("never_waiting");
  return kernel;
}

std::vector<KernelWinners> stored_winners(const fs::path& profile_folder, const Warn& warn) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> files;
  for (const fs::path& file : list_files(winners_folder(profile_folder), ".json")) {
    std::error_code ignored;
    files.emplace(fs::last_write_time(file, ignored), file);
  }
  std::vector<KernelWinners> all;
  for (const auto& [time, file] : files) {
    try {
      all.push_back(read_winners(file));
    } catch (const BadInput& error) {
      warn(fmt::format("{}; its winners are not applied", error.what()));
    }
  }
  return all;
}

KernelWinners with_stored_winners(const fs::path& profile_folder, KernelWinners kernel) {
  try {
    kernel.winners = read_winners(winners_folder(profile_folder) / kernel.file_name()).winners;
  } catch (const BadInput&) {
    kernel.winners.clear();
  }
  return kernel;
}

std::optional<AppliedWinner> stored_winner(const fs::path& profile_folder, const KernelWinners& kernel,
                                           const Shape& measured) try {
  for (const AppliedWinner& winner : with_stored_winners(profile_folder, kernel).winners) {
    if (winner.measured != measured || winner.is_dropped) continue;
    if (winner.bounds.are_set()) (void)read_winner_code(profile_folder, winner);
    return winner;
  }
  return std::nullopt;
} catch (const BadInput&) {
  return std::nullopt;
}

std::string read_winner_code(const fs::path& profile_folder, const AppliedWinner& winner) {
  std::string cubin = read_file(code_file(profile_folder, winner), max_code_bytes);
  if (hash(cubin) == winner.cubin_hash) return cubin;
  throw BadInput("{} has changed since it was written; tune again",
                 code_file(profile_folder, winner).string());
}

void save_winner(const fs::path& profile_folder, KernelWinners kernel, const Shape& measured,
                 std::optional<AppliedWinner> winner, std::string_view cubin) {
  const fs::path file = winners_folder(profile_folder) / kernel.file_name();
  const FileLock lock = lock_folder(profile_folder);
  try {
    if (is_file(file)) kernel.winners = read_winners(file).winners;
  } catch (const NewerFormat&) {
    throw;
  } catch (const BadInput&) {
    std::error_code ignored;
    fs::rename(file, fs::path(file).concat(".damaged"), ignored);
  }
  std::erase_if(kernel.winners, [&](const AppliedWinner& other) { return other.measured == measured; });
  if (winner && winner->bounds.are_set()) {
    winner->cubin_hash = hash(cubin);
    replace_private_file(code_file(profile_folder, *winner), cubin, &lock);
  }
  kernel.winners.push_back(
      winner.value_or(AppliedWinner{.measured = measured, .block = measured.block, .is_dropped = true}));
  replace_file(file, format_json(json_of(kernel)), Durability::cached, &lock);
}

void drop_winners(const fs::path& profile_folder, const std::string& file_name) {
  const fs::path file = winners_folder(profile_folder) / fs::path(file_name).filename();
  const FileLock lock = lock_folder(profile_folder);
  KernelWinners kernel = read_winners(file);
  for (AppliedWinner& winner : kernel.winners) winner.is_dropped = true;
  replace_file(file, format_json(json_of(kernel)), Durability::cached, &lock);
}

}  // namespace autotune
