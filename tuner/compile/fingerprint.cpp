#include "compile/fingerprint.hpp"

namespace autotune {

std::vector<std::string> fingerprint_flags(const Flags& flags, const Sources& sources) {
  std::vector<std::string> kept = flags.device;
  if (flags.is_relocatable) kept.emplace_back("--relocatable-device-code=true");
  if (flags.uses_lto) kept.emplace_back("--dlink-time-opt");
  for (const std::string& option : flags.link_options) kept.push_back("--nvlink-options=" + option);
  for (const std::string& option : flags.host_macros) kept.push_back("--compiler-options=" + option);
  for (const std::string& define : flags.defines) {
    const std::string name = define.substr(0, define.find('='));
    // Build systems add these two macros by themselves, so they count only if the source uses them.
    if (name == "NDEBUG" && !sources.mentions(name) && !sources.mentions("assert")) continue;
    if (name.ends_with("_EXPORTS") && !sources.mentions(name)) continue;
    const bool is_path = define.starts_with(name + "=/") || define.starts_with(name + "=\"/");
    kept.push_back("-D" + (is_path ? name + "=<path>" : define));
  }
  // A -U matters only for a macro that the compiler predefines.
  for (const std::string& name : flags.undefines) {
    if (name.starts_with('_')) kept.push_back("-U" + name);
  }
  return kept;
}

}  // namespace autotune
