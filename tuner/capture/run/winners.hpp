// The winners that `autotune run --apply` gives an unmodified program. They lie in `winners/` of the profile
// folder, with a file for each kernel's code on each GPU model. docs/formats.md has the format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capture/capture.hpp"
#include "support/field.hpp"

namespace autotune {

inline constexpr int winners_format_version = 1;

/// A launch that is proved to do what one of the program's own does, and that was faster.
struct AppliedWinner {
  Shape measured;  // It is the program's own launch.
  Dims block;
  LaunchBounds bounds;
  std::string cubin_hash;  // Only a winner with bounds has code of its own.
  double baseline_us = 0;
  double time_us = 0;
  bool is_dropped = false;  // It was slower in the program, or it only records that nothing won.

  [[nodiscard]] double speedup() const { return baseline_us / time_us; }
};

struct KernelWinners {
  std::string symbol;
  GpuModel gpu;
  std::string code_hash;  // It is that of the image that the program loaded the kernel from.
  std::string program;
  std::vector<AppliedWinner> winners{};
  /// It has the hash of the symbol of each kernel in that image that never waits for another thread.
  std::vector<std::string> never_waiting{};

  [[nodiscard]] bool has_winner() const;

  /// The name of its file, which differs for other code and for another GPU.
  [[nodiscard]] std::string file_name() const;
};

/// Whether it saves clearly more than it costs to replace a launch.
bool repays_replacing(const AppliedWinner& winner);

struct Replacement {
  std::size_t winner = 0;
  Shape shape;
};

/// Finds the nearest launch that was tuned, whether or not anything won there. It had the same block and
/// shared memory, and a grid that is at most twice or half as large on each axis.
std::optional<std::size_t> nearest_tuned(const KernelWinners& kernel, const Shape& launch);

/// Applies the winner of that launch, if there is one. The replacement has just the same threads on each
/// axis.
std::optional<Replacement> replacement_for(const KernelWinners& kernel, const Shape& launch);

Json json_of(const KernelWinners& kernel);
/// Throws BadInput.
KernelWinners parse_winners(const Json& document, const std::string& origin);

/// Lists the kernels that were tuned, latest first. A damaged file gives a warning, and is left out.
std::vector<KernelWinners> stored_winners(const std::filesystem::path& profile_folder, const Warn& warn);

/// Fills in the kernel's stored winners. A damaged file counts as none, and the next save sets it aside.
KernelWinners with_stored_winners(const std::filesystem::path& profile_folder, KernelWinners kernel);

/// Finds what is stored for the launch `measured` of that kernel, unless it was dropped or is damaged.
std::optional<AppliedWinner> stored_winner(const std::filesystem::path& profile_folder,
                                           const KernelWinners& kernel, const Shape& measured);

/// Returns a winner's code. Throws BadInput if that is missing or damaged.
std::string read_winner_code(const std::filesystem::path& profile_folder, const AppliedWinner& winner);

/// Replaces what is stored for the launch `measured` of that kernel with `winner`, or with a record that
/// nothing won. Throws BadInput.
void save_winner(const std::filesystem::path& profile_folder, KernelWinners kernel, const Shape& measured,
                 std::optional<AppliedWinner> winner, std::string_view cubin);

/// Marks all the winners in that file as dropped. Throws BadInput.
void drop_winners(const std::filesystem::path& profile_folder, const std::string& file_name);

}  // namespace autotune
