#include <atomic>

#include "gpu/kernels.hpp"
#include "gpu/timer.hpp"

namespace autotune::device {
namespace {

class GraphTimer final : public BurstTimer {
 public:
  explicit GraphTimer(cudaStream_t stream) : stream_(stream), opened_(make_pinned_array<unsigned>(1)) {
    *opened_ = ticket_;
  }

  void begin(const std::vector<Burst>& bursts) override {
    bursts_ = bursts;
    graphs_.clear();
    graphs_.resize(bursts.size());
    queued_.clear();
  }

  // The gate blocks the stream, for up to 2 ms, until the whole sample is queued. That keeps host latency out
  // of the time.
  void enqueue(std::size_t index) override {
    // A graph is recorded at its first use, while the GPU is busy with the sample before it.
    if (!graphs_[index] && bursts_[index].launches > 1) graphs_[index] = record(bursts_[index]);
    const std::size_t start = 2 * queued_.size();
    while (events_.size() < start + 2) events_.push_back(make_event());
    gate(opened_.get(), ++ticket_, stream_);
    AUTOTUNE_CUDA(cudaEventRecord(events_[start].get(), stream_));
    AUTOTUNE_CUDA(graphs_[index] ? cudaGraphLaunch(graphs_[index].get(), stream_)
                                 : bursts_[index].call->launch());
    AUTOTUNE_CUDA(cudaEventRecord(events_[start + 1].get(), stream_));
    std::atomic_ref(*opened_).store(ticket_);
    queued_.push_back(bursts_[index].launches);
  }

  std::vector<double> collect() override {
    AUTOTUNE_CUDA(cudaStreamSynchronize(stream_));
    std::vector<double> samples(queued_.size());
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i] = elapsed_us(events_[2 * i], events_[2 * i + 1]) / queued_[i];
    queued_.clear();
    return samples;
  }

 private:
  [[nodiscard]] GraphExec record(const Burst& burst) const {
    AUTOTUNE_CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
    cudaError_t launched = cudaSuccess;
    for (int i = 0; i < burst.launches && launched == cudaSuccess; ++i) launched = burst.call->launch();
    cudaGraph_t captured = nullptr;
    const cudaError_t ended = cudaStreamEndCapture(stream_, &captured);
    const Graph graph(captured);
    AUTOTUNE_CUDA(launched);
    AUTOTUNE_CUDA(ended);
    cudaGraphExec_t executable = nullptr;
    AUTOTUNE_CUDA(cudaGraphInstantiate(&executable, graph.get(), 0));
    return GraphExec(executable);
  }

  cudaStream_t stream_;
  PinnedArray<unsigned> opened_;
  unsigned ticket_ = 0;
  std::vector<Burst> bursts_;
  std::vector<GraphExec> graphs_;  // null for a single launch, which a graph would only slow
  std::vector<Event> events_;
  std::vector<int> queued_;  // the launches of each sample
};

}  // namespace

std::unique_ptr<BurstTimer> make_graph_timer(cudaStream_t stream) {
  return std::make_unique<GraphTimer>(stream);
}

}  // namespace autotune::device
