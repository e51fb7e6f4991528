// Chooses, among the stored profiles of one name, the kernel that a program means. docs/lookup-rules.md has
// the rule.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/lookup/source_check.hpp"
#include "profile/profile_folder.hpp"

namespace autotune {

/// What a built-in kernel's name starts with, in `find`.
inline constexpr std::string_view built_in_prefix = "builtin::";

/// In a stated build, this follows the value of a macro that the kernel's block is tied to.
inline constexpr std::string_view sets_block_mark = ":block";

struct KernelQuery {
  std::string name;   // "blend", "blend.half" or "builtin::saxpy"
  std::string build;  // what `stated_build` gives
  Caller caller;
  bool is_shared = false;  // the user's folder is the default one, which all their projects write to
};

/// The id that `stated` gives the kernel `name`, or empty. `stated` is one id, or "NAME=ID NAME=ID". An id
/// may be followed by the program's values of tuned macros, as in "ID,TILE:32".
std::string stated_build(std::string_view stated, std::string_view name);

/// One entry for each GPU, latest first. Empty if no entry has the name. Throws Refusal if some have it, but
/// none is this program's kernel or nothing tells which is.
std::vector<StoredProfile> choose_entries(const KernelQuery& query, const ProfileFolder& own,
                                          const ProfileFolder& shipped, SourceFiles& files);

/// Returns the config that a program falls back to, with the macros and the register limit that `build`
/// states. Throws BadInput if no launch is known for them.
KernelConfig stated_baseline(const std::string& build, const std::vector<StoredProfile>& entries);

/// The names that `find` takes for the entries of these folders.
std::vector<std::string> names_for_find(const ProfileFolder& own, const ProfileFolder& shipped);

}  // namespace autotune
