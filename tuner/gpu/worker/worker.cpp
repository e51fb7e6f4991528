#include "gpu/worker/worker.hpp"

#include <cstdlib>

#include "gpu/worker/protocol.hpp"
#include "support/errors.hpp"

namespace autotune {
namespace {

class Server {
 public:
  Server(Channel& channel, const BackendFactory& make_backend)
      : channel_(channel), make_backend_(make_backend) {}

  /// Returns false once a kernel has destroyed the context.
  bool answer(const wire::Value& request) {
    is_released_ = false;
    try {
      reply(Reply::done, run(request));
    } catch (const device::KernelFault& fault) {
      reply(Reply::fault, fault.what());
      return false;
    } catch (const device::AddressesTaken& error) {
      reply(Reply::addresses_taken, error.what());
    } catch (const Refusal& error) {
      reply(Reply::refusal, error.what());
    } catch (const BadInput& error) {
      reply(Reply::bad_input, error.what());
    } catch (const Error& error) {
      const bool is_fault = backend_ && backend_->has_lost_context();
      reply(is_fault ? Reply::fault : Reply::unavailable, error.what());
      return !is_fault;
    }
    return true;
  }

  /// It is empty once a released worker has waited long enough, since even its bare context takes GPU memory.
  std::optional<std::string> next_request() {
    constexpr Seconds longest_idle = std::chrono::minutes(1);
    return is_released_ ? channel_.receive(longest_idle) : channel_.receive();
  }

 private:
  void reply(Reply kind, const wire::Value& value) { channel_.send(wire::encode(wire::pack(kind, value))); }

  wire::Value run(const wire::Value& request) {
    WorkerRequest kind{};
    wire::unpack(request, kind);
    switch (kind) {
      case WorkerRequest::identify: {
        device::GpuBackend::Options options;
        wire::unpack(request, kind, options.device, options.timer, options.library_dirs);
        backend_ = make_backend_(options, [this](double seconds) { reply(Reply::running, seconds); });
        return backend_->identify();
      }
      case WorkerRequest::open: return backend_->open();
      case WorkerRequest::load: return backend_->load(request.at(1));
      case WorkerRequest::resources: return backend_->resources(request.at(1));
      case WorkerRequest::blocks_per_sm: return backend_->blocks_per_sm(request.at(1));
      case WorkerRequest::suggested_block: return backend_->suggested_block(request.at(1));
      case WorkerRequest::prepare: return backend_->prepare(request.at(1));
      case WorkerRequest::check_drift: return backend_->check_drift();
      case WorkerRequest::copy_bandwidth: return backend_->copy_bandwidth();
      case WorkerRequest::is_contended: return backend_->is_contended();
      case WorkerRequest::sample: return backend_->sample(request.at(1), request.at(2), request.at(3));
      case WorkerRequest::count: return backend_->count(request.at(1), request.at(2));
      case WorkerRequest::release: {
        is_released_ = backend_ && backend_->can_leave_context();
        backend_.reset();
        return is_released_;
      }
      case WorkerRequest::screen: {
        std::vector<KernelCall> calls;
        std::optional<TimingMethod> method;
        wire::unpack(request, kind, calls, method);
        backend_->screen(calls, method, [this](const Outcome& outcome) { reply(Reply::item, outcome); });
        return nullptr;
      }
    }
    throw Error("the worker got an unknown request");
  }

  Channel& channel_;
  const BackendFactory& make_backend_;
  std::unique_ptr<Backend> backend_;
  bool is_released_ = false;
};

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): there is only one thread yet
void set_worker_environment() {
  // One hardware queue is all that one stream needs, and a context with fewer starts sooner.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
  setenv("CUDA_LAUNCH_BLOCKING", "0", 1);
  // A program that tunes may be under `autotune run`, which must not count the trials as its launches.
  setenv("AUTOTUNE_RUN", "", 1);
}
// NOLINTEND(concurrency-mt-unsafe)

void serve_backend(Channel& channel, const BackendFactory& make_backend) try {
  Server server(channel, make_backend);
  while (const std::optional<std::string> request = server.next_request()) {
    if (!server.answer(wire::decode(*request))) return;
  }
} catch (const ChannelClosed&) {
  return;
}

}  // namespace autotune
