#include "inject/applier.hpp"

#include <algorithm>
#include <functional>

#include "inject/overwrite_check.hpp"

namespace autotune::inject {
namespace {

/// A replacement must be launchable as the program's own function is.
bool copy_attributes(CUfunction from, CUfunction to) {
  for (const CUfunction_attribute attribute : {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                               CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT}) {
    int own = 0;
    int other = 0;
    AUTOTUNE_CALL_DRIVER(cuFuncGetAttribute, &own, attribute, from);
    AUTOTUNE_CALL_DRIVER(cuFuncGetAttribute, &other, attribute, to);
    if (own != other && AUTOTUNE_TRY_DRIVER(cuFuncSetAttribute, to, attribute, own) != CUDA_SUCCESS)
      return false;
  }
  return true;
}

/// A CUkernel runs in the context of its stream, which need not be the current one.
bool runs_in(CUcontext context, CUstream stream) {
  if (stream == nullptr) return true;
  static std::atomic<decltype(&cuStreamGetCtx)> get_context;
  if (get_context == nullptr) get_context = AUTOTUNE_IMPORT(driver(), cuStreamGetCtx);
  CUcontext own = nullptr;
  return get_context.load()(stream, &own) == CUDA_SUCCESS && own == context;
}

}  // namespace

Applier::Applier(const RunRequest& request, Recorder& recorder, const std::atomic<int>& stream_captures)
    : deadlock_guard(recorder, code, stream_captures),
      request_(request),
      recorder_(recorder),
      stream_captures_(stream_captures),
      stored_(
          stored_winners(request.winners_from, [&](const std::string& damage) { recorder.warn(damage); })) {
  for (const KernelWinners& kernel : stored_) deadlock_guard.learn(kernel);
  std::erase_if(stored_, std::not_fn(&KernelWinners::has_winner));
  // The same kernel may be in a program of another name, but each module takes time to load.
  constexpr std::ptrdiff_t most_kernels = 64;
  constexpr std::ptrdiff_t most_of_other_programs = 16;
  const auto others = std::ranges::stable_partition(
      stored_, [&](const KernelWinners& kernel) { return kernel.program == request.program; });
  const std::ptrdiff_t own = others.begin() - stored_.begin();
  stored_.resize(static_cast<std::size_t>(
      std::min(most_kernels, own + std::min(std::ssize(others), most_of_other_programs))));
}

Applier::Loaded Applier::load(const KernelWinners& kernel) const {
  Loaded loaded{&kernel, kernel.file_name()};
  for (const AppliedWinner& winner : kernel.winners) {
    CUfunction& function = loaded.functions.emplace_back();
    if (winner.cubin_hash.empty() || winner.is_dropped) continue;
    CUmodule module = nullptr;
    // The driver may read the image later, when it loads lazily, so the function is loaded while that exists.
    const std::string cubin = read_winner_code(request_.winners_from, winner);
    AUTOTUNE_CALL_DRIVER(cuModuleLoadData, &module, cubin.data());
    AUTOTUNE_CALL_DRIVER(cuModuleGetFunction, &function, module, kernel.symbol.c_str());
    AUTOTUNE_CALL_DRIVER(cuFuncLoad, function);
  }
  return loaded;
}

bool Applier::can_overwrite(CUcontext context) {
  std::string reason = "this driver does not let a launch be replaced";
  try {
    if (has_passed_check_ || can_overwrite_launches(context)) return has_passed_check_ = true;
  } catch (const Error& error) {
    reason = fmt::format("the check that a launch can be replaced did not run ({})", error.what());
  }
  recorder_.warn(reason + ", so the program runs unchanged");
  return false;
}

const std::list<Applier::Loaded>& Applier::loaded_in_current_context() {
  static const std::list<Loaded> none;
  CUcontext context = nullptr;
  ContextId id = 0;
  AUTOTUNE_CALL_DRIVER(cuCtxGetCurrent, &context);
  AUTOTUNE_CALL_DRIVER(cuCtxGetId, context, &id);
  std::unique_lock lock(mutex_);
  const auto [place, is_new] = loaded_.try_emplace(id);
  // No thread waits for another to load, since it may hold a lock that the driver needs for that.
  if (!is_new) return place->second ? *place->second : none;
  lock.unlock();

  std::list<Loaded> all;
  const bool applies = !stored_.empty() && can_overwrite(context);
  for (const KernelWinners& kernel : stored_) {
    try {
      if (applies && kernel.gpu == recorder_.current_gpu().model) all.push_back(load(kernel));
    } catch (const Error& error) {
      recorder_.warn(fmt::format("the winners in {} are not applied: {}", kernel.file_name(), error.what()));
    }
  }
  lock.lock();
  const std::list<Loaded>& loaded = place->second.emplace(std::move(all));
  lock.unlock();
  forget_functions();
  return loaded;
}

void Applier::prepare(CUcontext context) {
  AUTOTUNE_CALL_DRIVER(cuCtxPushCurrent_v2, context);
  const auto pop = [](CUctx_st* pushed) { (void)AUTOTUNE_TRY_DRIVER(cuCtxPopCurrent_v2, &pushed); };
  const std::unique_ptr<CUctx_st, decltype(pop)> current(context, pop);
  (void)loaded_in_current_context();
}

const Applier::Loaded* Applier::find_winners(const LaunchCall& call) {
  if (std::ranges::count(stored_, call.symbol, &KernelWinners::symbol) == 0) return nullptr;
  const std::list<Loaded>& all = loaded_in_current_context();
  const auto has_name = [&](const Loaded& loaded) { return loaded.kernel->symbol == call.symbol; };
  CUfunction function = std::ranges::any_of(all, has_name) ? function_of(call) : nullptr;
  if (function == nullptr) return nullptr;
  int cluster_width = 0;
  (void)AUTOTUNE_TRY_DRIVER(cuFuncGetAttribute, &cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                            function);
  const std::string hash = code.hash_of(call, function);
  const auto found = std::ranges::find_if(
      all, [&](const Loaded& loaded) { return has_name(loaded) && loaded.kernel->code_hash == hash; });
  if (found == all.end() || cluster_width > 0) return nullptr;
  const auto is_ready = [&](CUfunction other) {
    return other == nullptr || copy_attributes(function, other);
  };
  return std::ranges::all_of(found->functions, is_ready) ? &*found : nullptr;
}

void Applier::before_launch(Role role, const LaunchCall& call, const CUpti_CallbackData& data) {
  if (stored_.empty() || data.context == nullptr) return;
  deadlock_guard.before_launch(role, call, data.contextUid);
  // A graph keeps the program's own launch, since the program may read or change its nodes.
  if (role == Role::launch_graph || stream_captures_ > 0 || data.symbolName == nullptr) return;
  if (call.is_cooperative || call.has_other_attributes) return;
  std::unique_lock lock(mutex_);
  const auto known = by_handle_.find({data.contextUid, call.handle});
  const Loaded* loaded = known != by_handle_.end() ? known->second : nullptr;
  if (known == by_handle_.end()) {
    const std::uint64_t generation = cache_generation_;
    lock.unlock();
    loaded = find_winners(call);
    lock.lock();
    if (generation == cache_generation_) by_handle_[{data.contextUid, call.handle}] = loaded;
  }
  lock.unlock();
  const std::optional<Replacement> replacement =
      loaded != nullptr ? replacement_for(*loaded->kernel, call.shape) : std::nullopt;
  if (!replacement || !runs_in(data.context, call.stream) ||
      !deadlock_guard.admit_winner(call, data.contextUid))
    return;
  static thread_local CUlaunchConfig config;
  CUfunction other = loaded->functions[replacement->winner];
  overwrite_launch(role, data.functionParams, other != nullptr ? other : call.handle, replacement->shape,
                   config);
  if (!request_.measures) return;
  recorder_.with_stats([&](LaunchStats& stats) {
    ObservedKernel& kernel = stats.kernel(loaded->kernel->gpu, call.symbol);
    if (kernel.applied_launches++ == 0) kernel.winners_file = loaded->file_name;
  });
}

void Applier::forget_functions() {
  const std::scoped_lock lock(mutex_);
  by_handle_.clear();
  ++cache_generation_;
}

}  // namespace autotune::inject
