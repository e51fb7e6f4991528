#include "compile/code_target.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// The parts of "sm_90a".
struct ArchitectureName {
  std::string kind;  // "sm", "compute" or "lto"
  int version = 0;
  std::string suffix;  // "a" for exactly this GPU, "f" for its family, or empty

  explicit ArchitectureName(const std::string& name) : kind(name.substr(0, name.find('_'))) {
    const char* end = name.data() + name.size();
    suffix.assign(std::from_chars(name.data() + std::min(kind.size() + 1, name.size()), end, version).ptr,
                  end);
    if ((kind != "sm" && kind != "compute" && kind != "lto") || version <= 0 ||
        (!suffix.empty() && suffix != "a" && suffix != "f")) {
      throw BadInput("'{}' is not a GPU architecture; write one such as sm_90, sm_90a or compute_75", name);
    }
  }

  [[nodiscard]] bool is_ptx() const { return kind == "compute"; }
  [[nodiscard]] std::string as(const char* other_kind) const {
    return fmt::format("{}_{}{}", other_kind, version, suffix);
  }

  /// Plain PTX runs on every later GPU. Machine code and a family's PTX stay within their major version.
  [[nodiscard]] bool runs_on(int compute_capability) const {
    if (suffix == "a") return version == compute_capability;
    return version <= compute_capability &&
           ((is_ptx() && suffix.empty()) || version / 10 == compute_capability / 10);
  }

  /// The driver takes machine code before PTX, then the newest, then the most specific.
  [[nodiscard]] auto preference() const {
    return std::tuple(!is_ptx(), version, suffix == "a", suffix == "f");
  }
};

std::vector<std::string> names_in_list(std::string_view list) {
  std::vector<std::string> names;
  replace_identifiers(list, [&](std::string_view name) { return names.emplace_back(name); });
  return names;
}

bool depends_on_the_gpu(const std::string& arch) {
  return arch == "native" || arch == "all" || arch == "all-major";
}

}  // namespace

std::string CodeTarget::name() const {
  if (is_jit) return ptx;
  return ArchitectureName(machine_code).as("compute") == ptx ? machine_code : ptx + ',' + machine_code;
}

void Architectures::add(const CompilerOption& option) {
  if (option.name == "--gpu-architecture") {
    arch_ = option.value;
  } else if (option.name == "--gpu-code") {
    std::ranges::copy(names_in_list(option.value), std::back_inserter(codes_));
  } else {
    std::vector<std::string> names = names_in_list(option.value);
    const auto arch = std::ranges::find(names, "arch");
    if (names.end() - arch < 2 || std::ranges::count(names, "code") != 1 || names.size() < 4)
      throw BadInput("-gencode {} is incomplete; write it as arch=compute_90,code=sm_90", option.value);
    const std::string ptx = ArchitectureName(arch[1]).as("compute");
    names.erase(arch, arch + 2);
    std::erase(names, "code");
    for (const std::string& code : names) generated_.push_back({ptx, code});
  }
  for (const EmbeddedCode& image : images(90, 13)) (void)ArchitectureName(image.code);
}

bool Architectures::are_named() const {
  return depends_on_the_gpu(arch_) ? false : !arch_.empty() || !generated_.empty() || takes_default_;
}

bool Architectures::use_lto() const {
  const auto is_lto = [](const std::string& code) { return code.starts_with("lto_"); };
  return is_lto(arch_) || std::ranges::any_of(codes_, is_lto) ||
         std::ranges::any_of(generated_, is_lto, &EmbeddedCode::code);
}

std::vector<Architectures::EmbeddedCode> Architectures::images(int compute_capability,
                                                               int toolkit_major) const {
  const int oldest = toolkit_major >= 13 ? 75 : 52;
  std::string arch = arch_;
  if (arch.empty() && generated_.empty()) arch = takes_default_ ? fmt::format("sm_{}", oldest) : "native";
  if (arch == "all-major") {
    arch = fmt::format("sm_{}", std::max(compute_capability / 10 * 10, std::min(oldest, compute_capability)));
  } else if (depends_on_the_gpu(arch)) {
    arch = fmt::format("sm_{}", compute_capability);
  }

  std::vector<EmbeddedCode> all = generated_;
  if (arch.empty()) return all;
  ArchitectureName name(arch);
  const std::string ptx = name.as("compute");
  for (const std::string& code : codes_) all.push_back({ptx, code});
  if (!codes_.empty()) return all;
  // -arch=sm_90a alone stands for sm_90a, compute_90a and compute_90.
  all.insert(all.end(), {{ptx, arch}, {ptx, ptx}});
  name.suffix.clear();
  if (!name.is_ptx()) all.push_back({name.as("compute"), name.as("compute")});
  return all;
}

std::optional<CodeTarget> Architectures::target_for(int compute_capability, int toolkit_major) const {
  std::vector<EmbeddedCode> usable = images(compute_capability, toolkit_major);
  std::erase_if(usable, [&](const EmbeddedCode& image) {
    return !ArchitectureName(image.code).runs_on(compute_capability);
  });
  if (usable.empty()) return std::nullopt;
  const EmbeddedCode& best = *std::ranges::max_element(
      usable, {}, [](const EmbeddedCode& image) { return ArchitectureName(image.code).preference(); });
  ArchitectureName code(best.code);
  if (code.is_ptx()) code.version = compute_capability;
  return CodeTarget{best.ptx, code.as("sm"), code.is_ptx()};
}

std::string Architectures::describe(int toolkit_major) const {
  std::vector<std::string> codes = names_in(images(90, toolkit_major), &EmbeddedCode::code);
  codes.erase(std::ranges::unique(codes).begin(), codes.end());
  return fmt::format("{}", fmt::join(codes, ", "));
}

}  // namespace autotune
