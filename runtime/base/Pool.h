#pragma once

#include <array>
#include <atomic>
#include <memory>

namespace atenc::runtime {

/// A pool of idle objects for reuse. It is lock-free, so no thread waits and it survives `fork`.
template <typename T>
class Pool {
  struct GiveBack {
    Pool *pool;
    void operator()(T *object) const { pool->keep(object); }
  };

public:
  using Lease = std::unique_ptr<T, GiveBack>;

  Pool() = default;
  Pool(const Pool &) = delete;
  Pool &operator=(const Pool &) = delete;
  ~Pool() { clear(); }

  /// Leases an idle object, or a new one built from `arguments`. The pool gets it back afterwards.
  template <typename... Arguments>
  Lease take(Arguments &...arguments) {
    Lease idle = takeIdle();
    return idle ? std::move(idle) : Lease(new T(arguments...), {this});
  }

  /// Null if there is none.
  Lease takeIdle() {
    for (std::atomic<T *> &slot : slots_)
      if (slot.load(std::memory_order_relaxed))
        if (T *object = slot.exchange(nullptr))
          return Lease(object, {this});
    return Lease(nullptr, {this});
  }

  void clear() {
    for (std::atomic<T *> &slot : slots_)
      if (slot.load(std::memory_order_relaxed))
        delete slot.exchange(nullptr);
  }

private:
  void keep(T *object) {
    for (std::atomic<T *> &slot : slots_)
      if (T *vacant = nullptr; slot.compare_exchange_strong(vacant, object))
        return;
    delete object;
  }

  std::array<std::atomic<T *>, 128> slots_{};
};

} // namespace atenc::runtime
