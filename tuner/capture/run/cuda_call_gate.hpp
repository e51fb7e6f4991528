#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace autotune {

/// Lets one thread keep all others out of CUDA for a while.
class CudaCallGate {
 public:
  /// Around each call. `enter` waits while there is a pause.
  void enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !is_closed_; });
    ++inside_;
  }
  void leave() {
    const std::scoped_lock lock(mutex_);
    --inside_;
    if (is_closed_) changed_.notify_all();
  }

  /// For a thread that is not inside. Only one exists at a time.
  class Pause {
   public:
    Pause(CudaCallGate& gate, std::chrono::duration<double> patience) : gate_(gate) {
      std::unique_lock lock(gate.mutex_);
      gate.changed_.wait(lock, [&] { return !gate.is_closed_; });
      gate.is_closed_ = true;
      is_alone_ = gate.changed_.wait_for(lock, patience, [&] { return gate.inside_ == 0; });
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() {
      const std::scoped_lock lock(gate_.mutex_);
      gate_.is_closed_ = false;
      gate_.changed_.notify_all();
    }

    /// Whether the calls that were under way ended in time.
    [[nodiscard]] bool is_alone() const { return is_alone_; }

   private:
    CudaCallGate& gate_;
    bool is_alone_ = false;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int inside_ = 0;
  bool is_closed_ = false;
};

}  // namespace autotune
