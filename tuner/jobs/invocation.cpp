#include "jobs/invocation.hpp"

#include <algorithm>

#include "capture/cuda_program.hpp"
#include "capture/device_code.hpp"
#include "capture/linked_code.hpp"
#include "gpu/inspect.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
Spec launch_spec(const std::string& name, const detail::TuneRequest& request) {
  if (const auto parts = split(name, '.'); parts.size() > 2 || !std::ranges::all_of(parts, is_identifier)) {
    throw BadInput(
        "'{}' cannot name a kernel; write NAME or NAME.VARIANT, in letters, digits and underscores", name);
  }
  Spec spec;
  spec.name = spec.kernel = name;
  Values& size = spec.sizes.emplace_back();
  for (const std::int64_t threads : request.threads) {
    if (threads <= 0)
      throw BadInput("{} cannot be tuned for {} threads; there must be work to time", name, threads);
    size.push_back(
        {request.threads.size() == 1 ? "n" : std::string(1, static_cast<char>('x' + size.size())), threads});
  }
  spec.rule.axes = spec.rule.extent = names_of(size);
  spec.rule.shared_bytes = request.shared_bytes;
  spec.block_rank = static_cast<int>(size.size());
  spec.baseline.block = request.baseline.value_or(usual_block(spec.block_rank));
  spec.baseline_block_given = request.baseline.has_value();
  if (spec.baseline.block.volume() == 0) throw BadInput("the baseline of {} has no threads", name);
  spec.budget.configs = request.budget;

  return spec;
}

std::vector<DeclaredBuffer> declared_buffers(const detail::TuneRequest& request) {
  constexpr std::array names{"input", "inout", "output", "scratch"};
  constexpr std::array accesses{Access::in, Access::inout, Access::out, Access::scratch};
  std::vector<DeclaredBuffer> declared;
  for (const detail::Region& region : request.regions) {
    const auto use = static_cast<std::size_t>(region.use);
    const AddressRange range{reinterpret_cast<std::uintptr_t>(region.data), region.bytes};
    Buffer buffer{.name = fmt::format("{}{}", names.at(use), declared.size() + 1),
                  .element = parse_element(region.element).value(),
                  .access = accesses.at(use)};
    buffer.check.follows_spread = true;
    if (request.tolerance && info(buffer.element).is_float())
      buffer.check = {request.tolerance->first, request.tolerance->second};
    if (range.address == 0 || range.bytes == 0)
      throw BadInput("the buffer {} is null or empty; leave it out", buffer.name);
    for (const DeclaredBuffer& other : declared) {
      if (!other.range.holds(range.address) && !range.holds(other.range.address)) continue;
      throw BadInput("the buffers {} and {} overlap; declare that memory once, with inout()",
                     other.buffer.name, buffer.name);
    }
    declared.push_back({range, std::move(buffer)});
  }
  return declared;
}

Capture capture_call(const detail::Invocation& invocation, const Shape& shape,
                     const std::vector<DeclaredBuffer>& declared, const Gpu& gpu,
                     const std::filesystem::path& folder) {
  CUfunction function = device::function_of(invocation.kernel);
  const char* symbol = nullptr;
  AUTOTUNE_CALL_DRIVER(cuFuncGetName, &symbol, function);
  const auto images = LinkedCode(invocation.kernel, gpu.model).images_of(function, symbol);
  const GpuCode code = code_for(images, gpu.model.compute_capability);
  ChunkStore store(folder);
  Capture capture{.folder = folder, .symbol = symbol, .gpu = gpu.model};
  for (const std::string_view image : images) capture.code.push_back(store.add(image));

  CapturedLaunch& launch = capture.launches.emplace_back(CapturedLaunch{
      .shape = shape, .arguments = names_in(invocation.arguments, &detail::ArgumentValue::bytes)});
  CudaProgram program;
  for (const DeclaredBuffer& buffer : declared) {
    if (gpu.addresses_host_memory) program.add_host_memory(buffer.range);
  }
  program.add_function_state(function, code.variables_of(symbol), launch);
  launch.carveout = -1;  // The winner is launched as the caller's function is, so a config names none.
  MemoryCopier copier(program, store, launch);
  for (const auto& [range, buffer] : declared) {
    const std::optional<std::size_t> known = launch.region_at(range.address);
    const bool is_known = known && launch.regions[*known].range.holds(range.address);
    const std::optional<std::size_t> region = is_known ? known : copier.include(range.address);
    if (!region)
      throw BadInput("the buffer {} is a host pointer; pass memory from cudaMalloc or cudaMallocManaged",
                     buffer.name);
    if (range.end() > launch.regions[*region].range.end())
      throw BadInput("the buffer {} ends outside its allocation; its count is in elements", buffer.name);
  }
  program.add_textures(copier, launch);
  copier.copy_inputs();
  return capture;
}

}  // namespace autotune
