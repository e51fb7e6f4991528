#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace autotune {

/// Lets one thread keep all others out of CUDA for a while.
class Turnstile {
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
    Pause(Turnstile& turnstile, std::chrono::duration<double> patience) : turnstile_(turnstile) {
      std::unique_lock lock(turnstile.mutex_);
      turnstile.changed_.wait(lock, [&] { return !turnstile.is_closed_; });
      turnstile.is_closed_ = true;
      is_alone_ = turnstile.changed_.wait_for(lock, patience, [&] { return turnstile.inside_ == 0; });
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() {
      const std::scoped_lock lock(turnstile_.mutex_);
      turnstile_.is_closed_ = false;
      turnstile_.changed_.notify_all();
    }

    /// Whether the calls that were under way ended in time.
    [[nodiscard]] bool is_alone() const { return is_alone_; }

   private:
    Turnstile& turnstile_;
    bool is_alone_ = false;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int inside_ = 0;
  bool is_closed_ = false;
};

}  // namespace autotune
