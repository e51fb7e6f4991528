#include "compile/server.hpp"

#include "compile/batch.hpp"
#include "compile/cubin.hpp"
#include "compile/device_link.hpp"
#include "compile/parameter_types.hpp"
#include "compile/ptx.hpp"
#include "compile/sources.hpp"
#include "compile/tokens.hpp"
#include "core/executor.hpp"
#include "core/gpu_wire.hpp"
#include "support/errors.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {

AUTOTUNE_WIRE(Toolkit, v.nvcc, v.version, v.include_dirs, v.library_dirs)
AUTOTUNE_WIRE(Flags, v.device, v.defines, v.undefines, v.include_dirs, v.system_include_dirs, v.pre_includes,
              v.nvcc_only, v.host_macros, v.is_relocatable, v.uses_lto, v.link_options)
AUTOTUNE_WIRE(TranslationUnit, v.source, v.flags, v.headers)
AUTOTUNE_WIRE(CodeTarget, v.ptx, v.machine_code, v.is_jit)
AUTOTUNE_WIRE(LaunchBounds, v.max_threads, v.min_blocks, v.spills_to_shared)
AUTOTUNE_WIRE(CompileRequest, v.toolkit, v.unit, v.kernel, v.target, v.compiler, v.other_units, v.own_headers,
              v.files, v.lists_parameter_fields, v.ptx, v.batch)
AUTOTUNE_WIRE(LinkedSources, v.hashes, v.flags, v.paths)
AUTOTUNE_WIRE(Symbol, v.name, v.mangled, v.bytes, v.is_constant, v.is_initialized)
AUTOTUNE_WIRE(BlockAnalysis, v.freedom, v.reason, v.is_free_of_whole_warps, v.tied_sides, v.longest_sides,
              v.thread_rank, v.block_rank, v.reads_grid_size)
AUTOTUNE_WIRE(ScalarField, v.name, v.offset, v.bytes, v.is_pointer, v.element, v.points_to_const, v.target,
              v.target_bytes, v.enumerators)
AUTOTUNE_WIRE(KernelInfo, v.entry, v.parameter_types, v.parameter_bytes, v.symbols, v.resources, v.code_hash,
              v.blocks, v.required_block, v.uses_dynamic_shared, v.syncs_grid, v.prints, v.bounds,
              v.limits_registers, v.instructions_hash, v.may_wait, v.is_self_contained)
AUTOTUNE_WIRE(Compiled, v.error, v.cubin, v.jit_image, v.linked, v.kernel, v.ptx, v.parameter_fields,
              v.compile_seconds, v.baseline_hash_in_batch)

std::string wrapped_source(const TranslationUnit& unit, const std::vector<std::string>& defines,
                           const std::string& markers) {
  std::string text;
  for (const std::string& define : defines) {
    const std::size_t equals = define.find('=');
    text += fmt::format("#define {} {}\n\n", define.substr(0, equals),
                        equals == std::string::npos ? "1" : define.substr(equals + 1));
  }
  std::vector<std::string> included = unit.flags.pre_includes;
  included.push_back(unit.source);
  for (const std::string& file : included) {
    if (file.find_first_of("\"\n") != std::string::npos) {
      throw BadInput("C++ cannot #include a path with a quote or a line break in it; rename {}", file);
    }
    text += fmt::format("#include \"{}\"\n", file);
  }
  return text + markers;
}

std::string marker_source(const std::string& kernel, const std::string& suffix) {
  std::string text;
  if (kernel.empty()) return text;
  // A kernel's name may use a 16-bit float type whose header its own file does not include.
  for (std::string_view word : tokenize(kernel)) {
    if (word.starts_with("__")) word.remove_prefix(2);
    if (word == "half" || word == "half2") text += "#include <cuda_fp16.h>\n";
    if (word.starts_with("nv_bfloat16")) text += "#include <cuda_bf16.h>\n";
  }
  return text + entry_marker(KernelName(kernel), suffix);
}

void require_unedited(const CompileRequest& request) {
  for (const auto& [path, text_hash] : request.files) {
    if (hash(read_source(path)) != text_hash) throw BadInput("{} was edited during this run", path);
  }
}

Compiled compile(const CompileRequest& request) {
  Compiled compiled;
  try {
    if (!request.ptx.empty()) {
      compiled.cubin = assemble_ptx(request);
      compiled.ptx = request.ptx;
      compiled.kernel = read_ptx(compiled.ptx, request.kernel);
      read_cubin(compiled.cubin, compiled.kernel);
      return compiled;
    }
    if (request.lists_parameter_fields) {
      TranslationUnit unit = request.unit;
      unit.flags.uses_lto = false;
      unit.flags.device.emplace_back("--device-debug");
      const Binary debug = compile_with_nvcc(request, unit, request.kernel);
      compiled.parameter_fields = read_parameter_fields(debug.cubin, read_ptx(debug.ptx).entry);
      return compiled;
    }
    const double start = steady_seconds();
    Binary binary = request.compiler == Compiler::nvrtc
                        ? compile_with_nvrtc(request)
                        : compile_with_nvcc(request, request.unit, request.kernel);
    if (request.unit.flags.is_relocatable) compiled.linked = link_device_code(request, binary);
    require_unedited(request);
    compiled.compile_seconds = steady_seconds() - start;
    compiled.kernel = read_ptx(binary.ptx);
    read_cubin(binary.cubin, compiled.kernel);
    compiled.ptx = std::move(binary.ptx);
    compiled.cubin = std::move(binary.cubin);
    compiled.jit_image = std::move(binary.jit_image);
  } catch (const std::exception& error) {
    compiled.error = error.what();
  }
  return compiled;
}

void serve_compiles(Channel& channel) try {
  const auto answer = [&](const Compiled& compiled) { channel.send(encode(compiled)); };
  while (true) {
    const auto request = wire::decode(channel.receive()).get<CompileRequest>();
    if (request.batch.empty()) {
      answer(compile(request));
    } else {
      compile_batch(request, answer);
    }
  }
} catch (const ChannelClosed&) {
  return;
}

std::string encode(const CompileRequest& request) { return wire::encode(request); }
std::string encode(const Compiled& compiled) { return wire::encode(compiled); }
Compiled decode_compiled(std::string_view bytes) { return wire::decode(bytes).get<Compiled>(); }

}  // namespace autotune
