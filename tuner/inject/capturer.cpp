#include "inject/capturer.hpp"

#include "capture/call_site.hpp"
#include "capture/capture_file.hpp"
#include "capture/device_code.hpp"
#include "capture/recorded_launch.hpp"
#include "capture/run/choice.hpp"
#include "support/files.hpp"

namespace autotune::inject {
namespace {

using Clock = Allowance::Clock;

double seconds_since(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

std::vector<std::string> copied_arguments(const LaunchCall& call) {
  CUfunction function = function_of(call);
  const auto arguments = function != nullptr ? arguments_of(call, function) : std::vector<std::string_view>();
  return {arguments.begin(), arguments.end()};
}

}  // namespace

Capturer::Capturer(const RunRequest& request, Recorder& recorder, const std::atomic<int>& stream_captures)
    : code(fs::path(request.capture_folder) / (recorder.name() + "-code")),
      request_(request),
      recorder_(recorder),
      stream_captures_(stream_captures),
      folder_(fs::path(request.capture_folder) / recorder.name()),
      store_(folder_) {
  fs::create_directory(folder_);
}

Capturer::Kernel* Capturer::kernel_if_due(const LaunchCall& call, std::int64_t& number) {
  const Gpu& gpu = recorder_.current_gpu();
  std::unique_lock lock(mutex_);
  if (kernels_.size() >= LaunchStats::max_kernels) return nullptr;
  const auto [place, is_new] = kernels_.try_emplace({&gpu, std::string(call.symbol)});
  Kernel& kernel = place->second;
  if (is_new) {
    kernel.capture = {.folder = folder_, .symbol = place->first.second, .gpu = gpu.model};
    kernel.file = folder_ / fmt::format("{}.json", kernels_.size());
    kernel.is_eligible = recorder_.with_stats(
        [&](LaunchStats& stats) { return is_eligible(request_, stats.kernel(gpu.model, call.symbol)); });
  }
  if (!kernel.is_eligible) return nullptr;
  if (!kernel.capture.launches.empty()) queued_us_ += kernel.capture.launches.back().time_us;
  std::vector<std::string> arguments;
  if (kernel.sampler.wants_arguments()) {
    lock.unlock();  // Loading the function may wait for the GPU.
    arguments = copied_arguments(call);
    lock.lock();
  }
  const bool is_due = kernel.sampler.is_due(call.shape, arguments);
  number = kernel.sampler.launches();
  return is_due ? &kernel : nullptr;
}

bool Capturer::is_worth_capturing(const Capture& capture, std::int64_t number) {
  if (!request_.pattern.empty()) return true;
  const ObservedKernel* earlier = request_.earlier.find(capture.gpu, capture.symbol);
  if (earlier != nullptr && is_wanted(request_, request_.earlier, *earlier)) return true;
  // Nothing is known of a kernel at its first launch, which may be its only one.
  if (number == 1) return earlier == nullptr && first_launches_.has_some();
  Recorder::flush();
  const Observation so_far = recorder_.with_stats([](LaunchStats& stats) { return stats.observation(); });
  const ObservedKernel* seen = so_far.find(capture.gpu, capture.symbol);
  return seen != nullptr &&
         (seen->shapes.empty() ? first_launches_.has_some() : is_wanted(request_, so_far, *seen));
}

// A running kernel may be waiting for the very launch that is held, so no wait is endless. After one in vain,
// the next few are brief.
Seconds Capturer::patience_for_earlier_work() {
  const std::scoped_lock lock(mutex_);
  return Seconds(Clock::now() < waits_are_brief_until_ ? 0.001
                                                       : request_.patience_seconds + 2 * queued_us_ / 1e6);
}

void Capturer::note_wait_timed_out() {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() >= waits_are_brief_until_)
    waits_are_brief_until_ =
        Clock::now() + std::chrono::duration_cast<Clock::duration>(Seconds(2 * request_.patience_seconds));
}

bool Capturer::hold(HeldLaunch& held, const LaunchCall& call) {
  Kernel& kernel = *held.kernel;
  CUfunction function = function_of(call);
  if (function == nullptr) return false;
  // These take the loader's lock, which a paused thread may hold, so they come first.
  held.launch.arguments = copied_arguments(call);
  held.launch.site = current_python_line();
  if (held.launch.site.empty()) held.launch.stack = current_stack();
  if (waits_for_other_gpus(library_of(call.symbol, {}))) throw Refusal("it communicates with other GPUs");
  std::string storage;
  const std::vector<std::string_view> images = code.images_of(call, function, kernel.capture.gpu, storage);
  const bool is_first = [&] {
    const std::scoped_lock lock(mutex_);
    return kernel.capture.code.empty();
  }();
  const std::vector<std::string> variables =
      is_first ? code_for(images, kernel.capture.gpu.compute_capability).variables_of(kernel.capture.symbol)
               : std::vector<std::string>();

  const Seconds patience = patience_for_earlier_work();
  const bool is_alone = held.pause.emplace(gate, patience).is_alone();
  if (stream_captures_ > 0) return false;
  if (!is_alone || !held.program.wait_until_idle(patience)) {
    note_wait_timed_out();
    note_failure(kernel, call.shape,
                 "other work kept the GPU busy, and may have been waiting for it; if that is only slow, "
                 "raise --timeout",
                 false);
    return false;
  }
  const auto start = Clock::now();
  std::vector<std::string> hashes;
  hashes.reserve(images.size());
  for (const std::string_view image : images) hashes.push_back(store_.add(image));
  if (const std::scoped_lock lock(mutex_); kernel.capture.code.empty()) {
    kernel.capture.code = hashes;
    kernel.variables = variables;
  }
  if (hashes != kernel.capture.code) return false;  // Another module has a kernel of the same name.
  held.program.add_function_state(function, kernel.variables, held.launch);
  MemoryCopier& copier = held.copier.emplace(held.program, store_, held.launch);
  held.program.add_textures(copier, held.launch);
  copier.copy_inputs();
  held.copying_seconds = seconds_since(start);
  if (held.launch.number == 1) first_launches_.charge(2 * held.copying_seconds);
  held.launched = Clock::now();
  return true;
}

std::unique_ptr<Capturer::HeldLaunch> Capturer::before_launch(const LaunchCall& call) {
  if (stream_captures_ > 0 || call.shape.grid.volume() == 0 || call.shape.block.volume() == 0) return nullptr;
  std::int64_t number = 0;
  Kernel* const kernel = kernel_if_due(call, number);
  if (kernel == nullptr || !is_worth_capturing(kernel->capture, number)) return nullptr;
  // The recording may have begun before autotune attached.
  if (call.stream != nullptr && is_recording_graph(call.stream)) return nullptr;
  auto held = std::make_unique<HeldLaunch>();
  held->kernel = kernel;
  held->launch = {.shape = call.shape,
                  .cluster = call.cluster,
                  .is_cooperative = call.is_cooperative,
                  .carveout = call.carveout,
                  .number = number};
  try {
    if (hold(*held, call)) return held;
  } catch (const Error& error) {
    note_failure(*kernel, call.shape, error.what(), true);
  }
  if (held->pause) delete_unused_chunks();
  return nullptr;
}

void Capturer::after_launch(HeldLaunch& held, bool succeeded) {
  Kernel& kernel = *held.kernel;
  const Shape shape = held.launch.shape;
  try {
    if (succeeded && !held.program.wait_until_idle(Seconds(request_.patience_seconds))) {
      note_wait_timed_out();
      throw Refusal(
          "it ran for over {:g} s, and may have been waiting for the program; if it is only slow, raise "
          "--timeout",
          request_.patience_seconds);
    }
    held.launch.time_us = 1e6 * seconds_since(held.launched);
    if (succeeded) {
      const auto start = Clock::now();
      held.copier.value().copy_results();
      const std::scoped_lock lock(mutex_);
      queued_us_ = 0;
      kernel.sampler.charge(held.copying_seconds + seconds_since(start));
      add_launch(kernel.capture.launches, std::move(held.launch));
      replace_private_file(kernel.file, format_json(json_of(kernel.capture)));
    }
  } catch (const Error& error) {
    note_failure(kernel, shape, error.what(), true);
  }
  delete_unused_chunks();
}

void Capturer::note_failure(Kernel& kernel, const Shape& shape, const std::string& reason, bool is_final) {
  recorder_.with_stats([&](LaunchStats& stats) {
    stats.kernel(kernel.capture.gpu, kernel.capture.symbol).tuning =
        untried(shape, Retuning::Verdict::skipped, reason);
  });
  const std::scoped_lock lock(mutex_);
  kernel.is_eligible = kernel.is_eligible && !is_final;
}

void Capturer::delete_unused_chunks() {
  std::set<std::string> used;
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, kernel] : kernels_) used.merge(kernel.capture.chunks());
  store_.keep_only(used);
}

}  // namespace autotune::inject
