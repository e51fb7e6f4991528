// The entry points of the library that watches a program, and its CUPTI callback. `autotune run` names it in
// CUDA_INJECTION64_PATH, and the Python package attaches it to its own process for a while.
#include <optional>

#include "inject/applier.hpp"
#include "inject/capturer.hpp"
#include "inject/overwrite_check.hpp"
#include "inject/watcher.hpp"
#include "support/folders.hpp"

namespace autotune::inject {
namespace {

/// What a thread of the program is in the middle of.
struct ThreadState {
  const void* owner = nullptr;  // An Injection that has detached may have seen only the start of a call.
  int depth = 0;                // It counts the driver calls that are under way.
  bool is_direct = false;       // Its launch goes straight to the GPU.
  bool failure_is_noted = false;
  bool is_in_gate = false;
  Capturer::HeldLaunch* held = nullptr;  // It owns this from the start of a launch to its end.
};
thread_local ThreadState thread_state;

bool is_launch(Role role) {
  return role == Role::launch || role == Role::launch_ex || role == Role::launch_cooperative;
}

int status_of(const CUpti_CallbackData& data) { return *static_cast<const int*>(data.functionReturnValue); }

class Injection {
 public:
  explicit Injection(const fs::path& folder) : recorder_(folder) {}

  /// Throws if the process cannot be watched, and the run then has that warning.
  void attach(const fs::path& folder) try {
    request_ = read_request(folder);
    if (!request_.capture_folder.empty()) capturer_.emplace(request_, recorder_, stream_captures_);
    if (!request_.winners_from.empty()) applier_.emplace(request_, recorder_, stream_captures_);
    open_cupti(request_.library_dirs);
    subscribe();
    if (request_.measures) recorder_.start();
    recorder_.publish();
  } catch (const std::exception& error) {
    recorder_.warn(fmt::format("a process was not measured: {}", error.what()));
    if (subscriber_ != nullptr) unsubscribe();
    throw;
  }

  /// Leaves CUPTI free for another tool. A held launch keeps the other threads paused until its end is
  /// reported, so this first waits for any such launch.
  void detach() {
    is_detaching_ = true;
    for (int count = holders_; count > 0; count = holders_) holders_.wait(count);
    unsubscribe();
    recorder_.stop();
  }

 private:
  void subscribe() {
    AUTOTUNE_CALL_CUPTI(cuptiSubscribe, &subscriber_, on_callback, this);
    driver_roles_ = roles_in(CUPTI_CB_DOMAIN_DRIVER_API);
    runtime_roles_ = roles_in(CUPTI_CB_DOMAIN_RUNTIME_API);
    for (CUpti_CallbackId id = 0; id < driver_roles_.size(); ++id) {
      if (driver_roles_[id] != Role::none && (request_.measures || driver_roles_[id] != Role::wait))
        AUTOTUNE_CALL_CUPTI(cuptiEnableCallback, 1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id);
      if (runtime_roles_[id] != Role::none && request_.measures)
        AUTOTUNE_CALL_CUPTI(cuptiEnableCallback, 1, subscriber_, CUPTI_CB_DOMAIN_RUNTIME_API, id);
    }
    if (capturer_) AUTOTUNE_CALL_CUPTI(cuptiEnableDomain, 1, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API);
  }

  void unsubscribe() { AUTOTUNE_CALL_CUPTI(cuptiUnsubscribe, std::exchange(subscriber_, nullptr)); }

  /// No exception may reach the driver.
  template <class Step>
  void guarded(Step step) noexcept {
    try {
      step();
    } catch (const std::exception& error) {
      recorder_.warn(error.what());
    }
  }

  static void CUPTIAPI on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void* data) {
    auto& injection = *static_cast<Injection*>(self);
    if (OwnCalls::under_way()) return injection.on_own_call(domain, id, data);
    if (thread_state.owner != self) thread_state = {.owner = self};
    const OwnCalls own;
    const int program_errno = errno;
    injection.guarded([&] { injection.dispatch(domain, id, data); });
    errno = program_errno;
  }

  void on_own_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) const {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    const Role role =
        domain == CUPTI_CB_DOMAIN_DRIVER_API && id < driver_roles_.size() ? driver_roles_[id] : Role::none;
    if (is_launch(role) && call.callbackSite == CUPTI_API_ENTER)
      overwrite_own_launch(role, call.functionParams);
  }

  void dispatch(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) return around_runtime_launch(runtime_roles_.at(id), call);

    const Role role = id < driver_roles_.size() ? driver_roles_[id] : Role::none;
    if (call.callbackSite == CUPTI_API_ENTER) {
      if (thread_state.depth == 0) guarded([&] { before(role, call); });
      // A thread that holds a launch has closed the gate itself.
      if (thread_state.depth++ == 0 && capturer_ && thread_state.held == nullptr) {
        capturer_->gate.enter();
        thread_state.is_in_gate = true;
      }
      if (role == Role::begin_capture) before_stream_capture();
      guarded([&] { count(role, call); });
    } else if (thread_state.depth > 0) {  // cuInit began before we did
      guarded([&] { count(role, call); });
      guarded([&] { after(role, call); });
      if (--thread_state.depth == 0 && capturer_) leave_driver(call);
    }
  }

  void before(Role role, const CUpti_CallbackData& data) {
    if (const auto load = load_of(role, data.functionParams)) watcher_.before_load(load->image);
    if (role == Role::launch_graph && applier_) applier_->before_launch(role, launch_of(role, data), data);
    if (!is_launch(role)) return;
    const LaunchCall call = launch_of(role, data);
    if (stream_captures_ == 0 && request_.measures) watcher_.before_launch(call);
    if (applier_) applier_->before_launch(role, call, data);
    if (!capturer_) return;
    ++holders_;
    if (!is_detaching_) guarded([&] { thread_state.held = capturer_->before_launch(call).release(); });
    if (thread_state.held == nullptr) stop_holding();
  }

  void before_stream_capture() {
    ++stream_captures_;
    if (applier_) applier_->deadlock_guard.before_stream_capture();
  }

  void stop_holding() {
    --holders_;
    holders_.notify_all();
  }

  void leave_driver(const CUpti_CallbackData& data) {
    if (std::exchange(thread_state.is_in_gate, false)) capturer_->gate.leave();
    if (thread_state.held == nullptr) return;
    guarded([&] {
      const std::unique_ptr<Capturer::HeldLaunch> held(std::exchange(thread_state.held, nullptr));
      capturer_->after_launch(*held, status_of(data) == CUDA_SUCCESS);
    });
    stop_holding();
  }

  /// During a capture a launch may never run, so it is left to its record, as a graph's are.
  void count(Role role, const CUpti_CallbackData& data) {
    if (!request_.measures || (!is_launch(role) && role != Role::launch_graph)) return;
    const bool is_entering = data.callbackSite == CUPTI_API_ENTER;
    if (is_entering) thread_state.is_direct = is_launch(role) && stream_captures_ == 0;
    const LaunchCall call = thread_state.is_direct ? launch_of(role, data) : LaunchCall{};
    const LaunchCall* direct = thread_state.is_direct ? &call : nullptr;
    if (is_entering) {
      recorder_.begin_launch(data.correlationId, direct);
    } else {
      recorder_.end_launch(data.correlationId, direct, status_of(data) == CUDA_SUCCESS);
    }
  }

  void after(Role role, const CUpti_CallbackData& data) {
    const int status = status_of(data);
    if (role == Role::end_capture && status != CUDA_ERROR_ILLEGAL_STATE && stream_captures_ > 0)
      --stream_captures_;
    if (status != CUDA_SUCCESS) {
      if (role == Role::begin_capture) --stream_captures_;
      if (is_launch(role)) {
        thread_state.failure_is_noted = true;
        watcher_.launch_failed(launch_of(role, data), status);
      } else if (role == Role::wait || role == Role::load_module) {
        watcher_.call_failed(status);
      }
      return;
    }
    if (role == Role::wait) recorder_.publish_if_due();
    const std::optional<LoadCall> load = load_of(role, data.functionParams);
    if (load && capturer_) capturer_->code.after_load(*load);
    if (!applier_) return;
    if (load) applier_->code.after_load(*load);
    // The guard walks the stack for each kernel that it meets, so only new code makes it forget them.
    if (load && (load->image != nullptr || load->file != nullptr)) applier_->deadlock_guard.forget_kernels();
    if (load || role == Role::change_function) applier_->forget_functions();
    // Every call that makes a context stores it through its first parameter.
    if (role == Role::make_context) applier_->prepare(**static_cast<CUcontext* const*>(data.functionParams));
  }

  /// The runtime refuses some launches before the driver sees them.
  void around_runtime_launch(Role role, const CUpti_CallbackData& data) {
    if (data.callbackSite == CUPTI_API_ENTER) {
      thread_state.failure_is_noted = false;
    } else if (status_of(data) != cudaSuccess && !std::exchange(thread_state.failure_is_noted, true)) {
      watcher_.launch_failed(launch_of(role, data), status_of(data));
    }
  }

  RunRequest request_;
  Recorder recorder_;
  Watcher watcher_{recorder_};
  std::atomic<int> stream_captures_ = 0;  // under way, in any thread
  std::atomic<int> holders_ = 0;          // It counts the threads that hold a launch, or are about to.
  std::atomic<bool> is_detaching_ = false;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::optional<Capturer> capturer_;
  std::optional<Applier> applier_;
  std::vector<Role> driver_roles_;
  std::vector<Role> runtime_roles_;
};

std::mutex attach_mutex;
Injection* attached = nullptr;  // None is ever destroyed, since a callback may be under way at any time.

/// Returns null, or what went wrong. That text lasts until this thread's next call.
template <class Step>
const char* failure_of(Step step) try {
  const std::scoped_lock lock(attach_mutex);
  step();
  return nullptr;
} catch (const std::exception& error) {
  thread_local std::string message;
  return (message = error.what()).c_str();
}

}  // namespace

/// Starts to do what the request in `folder` asks. Returns as `failure_of` does.
extern "C" __attribute__((visibility("default"))) const char* autotune_attach(const char* folder) {
  return failure_of([&] {
    if (attached != nullptr) throw Unavailable("autotune is watching this process already");
    auto* injection = new Injection(folder);
    injection->attach(folder);  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): see `attached`
    attached = injection;
  });
}

extern "C" __attribute__((visibility("default"))) const char* autotune_detach() {
  return failure_of([] {
    if (attached != nullptr) std::exchange(attached, nullptr)->detach();
  });
}

/// The driver calls this from the first cuInit of a process.
// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  static std::atomic_flag has_started;
  const std::string folder = environment(run_folder_variable);
  if (!folder.empty() && !has_started.test_and_set()) (void)autotune_attach(folder.c_str());
  return 1;
}

}  // namespace autotune::inject
