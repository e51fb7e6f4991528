#include "gpu/worker/worker.hpp"

#include "support/errors.hpp"
#include "gpu/worker/protocol.hpp"

namespace autotune {
namespace {

class Server {
 public:
  Server(Channel& channel, const BenchFactory& make_bench) : channel_(channel), make_bench_(make_bench) {}

  /// False once the context is gone.
  bool answer(const wire::Value& request) {
    try {
      reply(Reply::done, run(request));
    } catch (const device::KernelFault& fault) {
      reply(Reply::fault, fault.what());
      return false;
    } catch (const Refusal& error) {
      reply(Reply::refusal, error.what());
    } catch (const BadInput& error) {
      reply(Reply::bad_input, error.what());
    } catch (const Error& error) {
      reply(Reply::unavailable, error.what());
    }
    return true;
  }

 private:
  void reply(Reply kind, const wire::Value& value) { channel_.send(wire::encode(wire::pack(kind, value))); }

  wire::Value run(const wire::Value& request) {
    Request kind{};
    wire::unpack(request, kind);
    switch (kind) {
      case Request::open: {
        device::GpuBench::Options options;
        wire::unpack(request, kind, options.device, options.timer, options.library_dirs);
        bench_ = make_bench_(options, [this](double seconds) { reply(Reply::running, seconds); });
        return bench_->open();
      }
      case Request::load: return bench_->load(request.at(1));
      case Request::blocks_per_sm: return bench_->blocks_per_sm(request.at(1));
      case Request::suggested_block: return bench_->suggested_block(request.at(1));
      case Request::prepare: return bench_->prepare(request.at(1));
      case Request::check_drift: return bench_->check_drift();
      case Request::copy_bandwidth: return bench_->copy_bandwidth();
      case Request::is_contended: return bench_->is_contended();
      case Request::sample: return bench_->sample(request.at(1), request.at(2), request.at(3));
      case Request::count: return bench_->count(request.at(1), request.at(2));
      case Request::screen: {
        std::vector<Call> calls;
        std::optional<Method> method;
        wire::unpack(request, kind, calls, method);
        bench_->screen(calls, method, [this](const Outcome& outcome) { reply(Reply::item, outcome); });
        return nullptr;
      }
    }
    throw Error("the worker got an unknown request");
  }

  Channel& channel_;
  const BenchFactory& make_bench_;
  std::unique_ptr<Bench> bench_;
};

}  // namespace

void serve_bench(Channel& channel, const BenchFactory& make_bench) try {
  Server server(channel, make_bench);
  while (server.answer(wire::decode(channel.receive()))) continue;
} catch (const ChannelClosed&) {
  return;
}

}  // namespace autotune
