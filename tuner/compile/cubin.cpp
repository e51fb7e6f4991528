#include "compile/cubin.hpp"

#include <algorithm>

#include "analysis/elf.hpp"
#include "support/errors.hpp"
#include "support/hash.hpp"

namespace autotune {
namespace {

// Records in the .nv.info sections. `cuobjdump --dump-elf` prints them by name.
constexpr std::uint8_t min_stack_size = 0x12;
constexpr std::uint8_t register_count = 0x2f;
constexpr std::uint8_t barrier_count = 0x4c;

}  // namespace

void read_cubin(std::string_view cubin, KernelInfo& kernel) {
  const Elf elf(cubin);
  Resources& resources = kernel.resources;
  elf.each_record(".nv.info", [&](std::uint8_t attribute, int /*value*/, std::string_view payload) {
    if (attribute != register_count && attribute != min_stack_size) return;
    if (elf.symbol_name(read_at<std::uint32_t>(payload, 0)) != kernel.entry) return;
    if (attribute == register_count) resources.registers = read_at<std::int32_t>(payload, 4);
    if (attribute == min_stack_size) resources.local_bytes = std::max(0, read_at<std::int32_t>(payload, 4));
  });
  if (resources.registers <= 0) throw BadInput("the cubin does not describe {}", kernel.entry);

  // Older toolkits keep the barrier count in the code section's flags.
  resources.barriers = static_cast<int>(elf.section(".text." + kernel.entry).sh_flags >> 20U & 0x1fU);
  elf.each_record(".nv.info." + kernel.entry,
                  [&](std::uint8_t attribute, int value, std::string_view /*payload*/) {
                    if (attribute == barrier_count) resources.barriers = value;
                  });

  // From sm_90 on, the section includes 1 KiB that the driver reserves and counts separately.
  const std::uint64_t shared_bytes = elf.section(".nv.shared." + kernel.entry).sh_size;
  if (shared_bytes > INT32_MAX)
    throw BadInput("the cubin gives {} more shared memory than any GPU has", kernel.entry);
  const bool has_reserve = elf.contents(".strtab").find(".nv.reservedSmem.offset0") != std::string_view::npos;
  const std::uint64_t reserved = has_reserve ? 1024 : 0;
  resources.static_shared_bytes = static_cast<std::int64_t>(shared_bytes - std::min(shared_bytes, reserved));

  std::string code;
  for (const std::string& function : kernel.functions)
    code += fmt::format("{}{}", elf.contents(".text." + function), elf.contents(".nv.constant2." + function));
  code += fmt::format("{}{}", elf.contents(".nv.constant3"), elf.contents(".nv.global.init"));
  kernel.instructions_hash = hash(code);
  kernel.code_hash = hash(fmt::format("{} {} {}", shared_bytes, resources.max_threads, code));
}

}  // namespace autotune
