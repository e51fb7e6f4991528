#include "jobs/captured_kernel.hpp"

#include "analysis/ptx_module.hpp"
#include "analysis/symbol_names.hpp"
#include "capture/device_code.hpp"
#include "compile/cubin.hpp"
#include "compile/ptx.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {

namespace {

std::vector<std::string> captured_images(const Capture& capture) {
  return names_in(capture.code, [&](const std::string& chunk) {
    return read_file(capture.file_of(chunk), max_code_bytes);
  });
}

GpuCode code_in(const std::vector<std::string>& images, const Gpu& gpu) {
  return code_for(std::vector<std::string_view>(images.begin(), images.end()), gpu.model.compute_capability);
}

}  // namespace

Compiled captured_function(const Capture& capture, const Gpu& gpu) {
  const std::vector<std::string> images = captured_images(capture);
  GpuCode code = code_in(images, gpu);
  const bool is_bare_cubin = code.cubin == images.front();
  if ((code.cubin.empty() && code.ptx.empty()) ||
      (is_bare_cubin && !Target{capture.gpu.compute_capability}.runs_on(gpu.model.compute_capability))) {
    throw Refusal(
        "{} was captured on {}, and has no code for {}, which is {}; build and capture the program for that",
        capture.name(), capture.gpu.name, gpu.model.name, gpu.architecture());
  }
  Compiled function{.cubin = code.cubin.empty() ? images.front() : code.cubin};
  KernelInfo& kernel = function.kernel;
  if (analysis::PtxModule(code.ptx).find(capture.symbol) != nullptr) {
    function.ptx = std::move(code.ptx);
    kernel = read_ptx(function.ptx, capture.symbol);
  } else {
    // With no PTX, the kernel may use its launch in any way.
    kernel = {.entry = capture.symbol,
              .blocks = {.thread_rank = 3, .block_rank = 3, .reads_grid_size = true}};
    // A Python framework takes no such flag.
    if (!capture.function_shared_limit)
      kernel.blocks.reason +=
          fmt::format(" (-arch={} includes it, and -arch=native does not)", gpu.architecture());
  }
  if (!function.ptx.empty() && !code.cubin.empty()) read_cubin(code.cubin, kernel);
  kernel.code_hash = capture.code.front();
  kernel.parameter_types = DemangledFunction(capture.symbol).parameter_types;
  // Numba's symbol lists the Python arguments, of which an array takes several parameters.
  if (kernel.parameter_types.size() != capture.launches.front().arguments.size())
    kernel.parameter_types.clear();
  kernel.symbols.clear();
  for (const CapturedRegion& region : capture.launches.front().regions) {
    if (!region.variable.empty())
      kernel.symbols.push_back({region.variable, region.variable, region.range.bytes, false, true});
  }
  return function;
}

CapturedKernel::CapturedKernel(const Capture& capture, Executor& executor, Compilers* compilers)
    : own_(captured_function(capture, executor.session().gpu)),
      architecture_(executor.session().gpu.architecture()),
      compilers_(compilers) {
  KernelImage image{own_.cubin, capture.symbol};
  for (const Symbol& symbol : own_.kernel.symbols) image.symbols[symbol.name] = symbol.mangled;
  own_.kernel.resources = executor.resources(executor.load(image));
  if (const Dims& cluster = capture.launches.front().cluster; cluster != Dims{})
    own_.kernel.resources.cluster = cluster;
  // PTX for sm_90a can be compiled for nothing else.
  if (own_.ptx.find(fmt::format(".target {}a", architecture_)) != std::string::npos) architecture_ += 'a';
  if (!can_recompile()) return;
  for (const std::string& option : code_in(captured_images(capture), executor.session().gpu).ptxas_options)
    flags_.push_back("--ptxas-options=" + option);
}

bool CapturedKernel::can_recompile() const {
  constexpr std::string_view start_of_file = "\n.version ";
  const bool is_one_file = own_.ptx.find(start_of_file) == own_.ptx.rfind(start_of_file);
  return compilers_ != nullptr && !own_.ptx.empty() && is_one_file && own_.kernel.undefined_symbols.empty();
}

void CapturedKernel::prefetch(const KernelConfig& config) {
  if (!config.bounds.are_set() || compiles_.contains(config.bounds)) return;
  CompileRequest request{.toolkit = compilers_->toolkit, .kernel = own_.kernel.entry};
  request.target.machine_code = architecture_;
  request.unit.flags.device = flags_;
  request.ptx = with_launch_bounds(own_.ptx, own_.kernel.entry, config.bounds);
  compiles_[config.bounds] = compilers_->pool.submit(request, {});
}

const Compiled& CapturedKernel::function(const KernelConfig& config) {
  if (!config.bounds.are_set()) return own_;
  if (const auto known = variants_.find(config.bounds); known != variants_.end()) return known->second;
  prefetch(config);
  Compiled variant = compiles_.at(config.bounds).get();
  variant.kernel.symbols = own_.kernel.symbols;
  variant.kernel.resources.cluster = own_.kernel.resources.cluster;
  return variants_[config.bounds] = std::move(variant);
}

}  // namespace autotune
