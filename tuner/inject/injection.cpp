// The entry point of the library that `autotune run` names in CUDA_INJECTION64_PATH, and its CUPTI callback.
#include <optional>

#include "inject/interceptor.hpp"
#include "inject/watcher.hpp"
#include "support/folders.hpp"

namespace autotune::inject {
namespace {

/// What a thread of the program is in the middle of.
struct ThreadState {
  int depth = 0;           // of driver calls; the outermost is inside the CudaCallGate
  bool is_direct = false;  // its launch goes straight to the GPU
  bool failure_is_noted = false;
};
thread_local ThreadState thread_state;

bool is_launch(Role role) {
  return role == Role::launch || role == Role::launch_ex || role == Role::launch_cooperative;
}

int status_of(const CUpti_CallbackData& data) { return *static_cast<const int*>(data.functionReturnValue); }

class Injection {
 public:
  explicit Injection(const fs::path& folder) : recorder_(folder) {
    try {
      request_ = read_request(folder);
      if (request_.tune) interceptor_.emplace(request_, recorder_, captures_);
      open_cupti(request_.library_dirs);
      subscribe();
      recorder_.start();
      recorder_.publish();
    } catch (const std::exception& error) {
      recorder_.warn(fmt::format("a process was not measured: {}", error.what()));
    }
  }

 private:
  void subscribe() {
    CUpti_SubscriberHandle subscriber = nullptr;
    AUTOTUNE_CALL_CUPTI(cuptiSubscribe, &subscriber, on_callback, this);
    driver_roles_ = roles_in(CUPTI_CB_DOMAIN_DRIVER_API);
    runtime_roles_ = roles_in(CUPTI_CB_DOMAIN_RUNTIME_API);
    for (CUpti_CallbackId id = 0; id < driver_roles_.size(); ++id) {
      if (driver_roles_[id] != Role::none)
        AUTOTUNE_CALL_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
      if (runtime_roles_[id] != Role::none)
        AUTOTUNE_CALL_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
    }
    if (!interceptor_) return;
    AUTOTUNE_CALL_CUPTI(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    for (const CUpti_CallbackId id :
         {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
          CUPTI_CBID_RESOURCE_MODULE_LOADED})
      AUTOTUNE_CALL_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }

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
    if (domain != CUPTI_CB_DOMAIN_RESOURCE && OwnCalls::under_way()) return;
    const OwnCalls own;
    const int program_errno = errno;
    injection.guarded([&] { injection.dispatch(domain, id, data); });
    errno = program_errno;
  }

  void dispatch(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      if (interceptor_)
        interceptor_->inventory.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
      return;
    }
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) return around_runtime_launch(runtime_roles_.at(id), call);

    const Role role = id < driver_roles_.size() ? driver_roles_[id] : Role::none;
    if (call.callbackSite == CUPTI_API_ENTER) {
      if (thread_state.depth == 0) guarded([&] { before(role, call); });
      if (thread_state.depth++ == 0 && interceptor_) interceptor_->gate.enter();
      guarded([&] { count(role, call); });
    } else if (thread_state.depth > 0) {  // cuInit began before we did
      guarded([&] { count(role, call); });
      guarded([&] { after(role, id, call); });
      if (--thread_state.depth == 0 && interceptor_) interceptor_->gate.leave();
    }
  }

  void before(Role role, const CUpti_CallbackData& data) {
    if (role == Role::load_library)
      watcher_.before_load(static_cast<const cuLibraryLoadData_params*>(data.functionParams)->code);
    if (role == Role::load_module)
      watcher_.before_load(static_cast<const cuModuleLoadData_params*>(data.functionParams)->image);
    if (!is_launch(role)) return;
    const LaunchCall call = launch_of(role, data);
    if (interceptor_) interceptor_->before_launch(call);
    if (captures_ == 0) watcher_.before_launch(call);
  }

  /// During a capture a launch may never run, so it is left to its record, as a graph's are.
  void count(Role role, const CUpti_CallbackData& data) {
    if (!is_launch(role) && role != Role::launch_graph) return;
    const bool is_entering = data.callbackSite == CUPTI_API_ENTER;
    if (is_entering) thread_state.is_direct = is_launch(role) && captures_ == 0;
    const LaunchCall call = thread_state.is_direct ? launch_of(role, data) : LaunchCall{};
    const LaunchCall* direct = thread_state.is_direct ? &call : nullptr;
    if (is_entering) {
      recorder_.begin_launch(data.correlationId, direct);
    } else {
      recorder_.end_launch(data.correlationId, direct, status_of(data) == CUDA_SUCCESS);
    }
  }

  void after(Role role, CUpti_CallbackId id, const CUpti_CallbackData& data) {
    const int status = status_of(data);
    if (role == Role::end_capture && status != CUDA_ERROR_ILLEGAL_STATE && captures_ > 0) --captures_;
    if (status != CUDA_SUCCESS) {
      if (is_launch(role)) {
        thread_state.failure_is_noted = true;
        watcher_.launch_failed(launch_of(role, data), status);
      } else if (role == Role::wait || role == Role::load_module) {
        watcher_.call_failed(status);
      }
      return;
    }
    if (role == Role::begin_capture) ++captures_;
    if (role == Role::wait) recorder_.publish_if_due();
    if (interceptor_) interceptor_->inventory.after_call(id, data, captures_ > 0);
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
  std::atomic<int> captures_ = 0;  // under way, in any thread
  std::optional<Interceptor> interceptor_;
  std::vector<Role> driver_roles_;
  std::vector<Role> runtime_roles_;
};

}  // namespace
}  // namespace autotune::inject

/// The driver calls this from the first cuInit of a process.
// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace autotune;  // NOLINT(google-build-using-namespace)
  static std::atomic_flag has_started;
  const std::string folder = environment(run_folder_variable);
  if (folder.empty() || has_started.test_and_set()) return 1;
  // Never destroyed: CUDA calls back until the process is gone.
  [[maybe_unused]] static const auto* const injection = new inject::Injection(folder);
  return 1;
}
