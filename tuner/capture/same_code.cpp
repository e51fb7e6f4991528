#include "capture/same_code.hpp"

#include "analysis/elf.hpp"
#include "capture/device_code.hpp"

namespace autotune {
namespace {

/// The names of the functions and variables whose addresses the loader writes into a section.
std::string names_relocated_in(const Elf& cubin, std::string_view section) {
  std::string names;
  cubin.each_relocation(section, [&](const Elf64_Rel& relocation) {
    (names += cubin.symbol_name(ELF64_R_SYM(relocation.r_info))) += '\n';
  });
  return names;
}

/// Describes each section that says what the kernels do. Constant bank 2 has the compiler's literals, and
/// bank 4 the addresses of variables. Shared memory has only a size.
std::map<std::string_view, std::string> code_sections(const Elf& cubin) {
  std::map<std::string_view, std::string> sections;
  for (const std::string_view name : cubin.section_names()) {
    if (name.starts_with(".text.") || name.starts_with(".nv.constant2") || name == ".nv.constant4")
      sections[name] = std::string(cubin.contents(name)) + names_relocated_in(cubin, name);
    if (name.starts_with(".nv.shared.")) sections[name] = std::to_string(cubin.section(name).sh_size);
  }
  return sections;
}

}  // namespace

bool is_same_code(std::string_view first_cubin, std::string_view second_cubin) {
  // With no PTX, all of a cubin's variables are listed, so no kernel has to be named.
  const auto variables_of = [](std::string_view cubin) {
    return GpuCode{.cubin = std::string(cubin)}.variables_of("");
  };
  return code_sections(Elf(first_cubin)) == code_sections(Elf(second_cubin)) &&
         variables_of(first_cubin) == variables_of(second_cubin);
}

}  // namespace autotune
