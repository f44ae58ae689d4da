// A value that is worked out when first read.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

namespace fisherlda {

// Copies share the value. Threads that race to read it each work it out, and one result is kept:
// with no lock to wait for, an interrupt or a fork cannot strand a reader.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  explicit Lazy(std::function<T()> make) : state_(std::make_shared<State>()) {
    state_->make = std::move(make);
  }
  static Lazy of(T value) {
    Lazy lazy(nullptr);
    lazy.state_->value = new T(std::move(value));
    return lazy;
  }

  explicit operator bool() const { return state_ != nullptr; }
  bool ready() const { return state_ && state_->value; }

  const T& operator*() const { return or_made_by(state_->make); }

  // For a value that its first reader decides.
  template <class Make>
  const T& or_made_by(const Make& make) const {
    if (const T* const value = state_->value) return *value;
    auto made = std::make_unique<const T>(make());
    const T* first = nullptr;
    return state_->value.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
  }
  const T* operator->() const { return &**this; }

 private:
  struct State {
    ~State() { delete value.load(); }
    std::function<T()> make;
    std::atomic<const T*> value{nullptr};
  };
  std::shared_ptr<State> state_;
};

}  // namespace fisherlda
