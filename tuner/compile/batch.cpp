#include "compile/batch.hpp"

#include <algorithm>
#include <optional>

#include "compile/cubin.hpp"
#include "compile/ptx.hpp"
#include "support/errors.hpp"

namespace autotune {
namespace {

/// The names with two underscores are the toolkit's, such as the slow path of `sin`.
bool calls_function_of_source(const KernelInfo& kernel) {
  return std::ranges::any_of(kernel.functions, [&](const std::string& name) {
    return name != kernel.entry && name != "vprintf" && !name.starts_with("__");
  });
}

class Batch {
 public:
  /// Runs the front end. Throws BadInput if any of the kernels fails there.
  explicit Batch(const CompileRequest& request) : request_(request) {
    std::string markers = marker_source(request.kernel, suffixes_.emplace_back("_baseline"));
    for (const std::string& kernel : request.batch)
      markers += marker_source(kernel, suffixes_.emplace_back(fmt::format("_{}", suffixes_.size())));
    ptx_ = compile_to_ptx(request, markers);
    require_unedited(request);
    baseline_hash_ = assemble(suffixes_.front()).kernel.code_hash;
  }

  [[nodiscard]] Compiled function(std::size_t index) const try {
    Compiled compiled = assemble(suffixes_.at(index + 1));
    if (!calls_function_of_source(compiled.kernel)) compiled.baseline_hash_in_batch = baseline_hash_;
    if (request_.target.is_jit) compiled.jit_image = jit_image_of(request_, compiled.ptx);
    return compiled;
  } catch (const BadInput& error) {
    return {.error = error.what()};
  }

 private:
  [[nodiscard]] Compiled assemble(const std::string& suffix) const {
    Compiled compiled{.ptx = with_one_marked_kernel(ptx_, suffixes_, suffix)};
    compiled.kernel = read_marked_ptx(compiled.ptx, suffix);
    compiled.cubin = assemble_ptx({.toolkit = request_.toolkit,
                                   .unit = request_.unit,
                                   .kernel = compiled.kernel.entry,
                                   .target = request_.target,
                                   .ptx = compiled.ptx});
    read_cubin(compiled.cubin, compiled.kernel);
    return compiled;
  }

  const CompileRequest& request_;
  std::vector<std::string> suffixes_;  // The baseline's comes first.
  std::string ptx_;
  std::string baseline_hash_;
};

}  // namespace

void compile_batch(const CompileRequest& request, const std::function<void(const Compiled&)>& answer) {
  std::optional<Batch> batch;
  std::string failure;
  try {
    batch.emplace(request);
  } catch (const BadInput& error) {
    failure = error.what();
  }
  for (std::size_t i = 0; i < request.batch.size(); ++i)
    answer(batch ? batch->function(i) : Compiled{.error = failure});
}

}  // namespace autotune
