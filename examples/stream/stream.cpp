// Learns from a stream whose classes drift, while other threads serve predictions.
//
//     cmake -S examples/stream -B build/stream -DCMAKE_PREFIX_PATH=<where fisherlda is installed>
//     cmake --build build/stream && build/stream/stream
#include <atomic>
#include <cmath>
#include <cstdio>
#include <fisherlda/fisherlda.hpp>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

constexpr int kFeatures = 16, kClasses = 4, kBatch = 200, kSteps = 300;

// Stands in for a sensor. The class means turn a quarter of a circle over the whole stream.
struct Batch {
  Batch(int step, std::mt19937& random) {
    std::normal_distribution<float> noise;
    for (int i = 0; i < kBatch; ++i) {
      labels.push_back(i % kClasses);
      const float angle = 1.57f * (float(labels.back()) + float(step) / kSteps);
      for (int j = 0; j < kFeatures; ++j)
        X.push_back(100 + noise(random) + (j % 2 ? std::sin(angle) : std::cos(angle)));
    }
  }

  int right_answers(const fisherlda::Model& model) const {
    int right = 0;
    for (int i = 0; i < kBatch; ++i) right += model.predict_one(&X[i * kFeatures]) == labels[i];
    return right;
  }

  std::vector<float> X;
  std::vector<std::int32_t> labels;
};

// A Model never changes and its copies share it, so a lock is needed only to take or swap one.
class Latest {
 public:
  fisherlda::Model get() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return model_;
  }

  void set(fisherlda::Model model) {
    model.prepare();
    const std::lock_guard<std::mutex> lock(mutex_);
    model_ = std::move(model);
  }

 private:
  mutable std::mutex mutex_;
  fisherlda::Model model_;
};

int main() {
  std::mt19937 random(0);
  fisherlda::Statistics statistics(kFeatures, kClasses);
  Latest latest;
  const auto learn = [&](const Batch& batch) {
    statistics.decay(0.9);  // older rows count for less
    statistics.update(batch.X.data(), batch.labels.data(), kBatch);
    latest.set(fisherlda::fit(statistics));
  };
  learn(Batch(0, random));
  const fisherlda::Model first = latest.get();

  std::atomic<int> step{1};
  std::atomic<long> served{0}, right{0};
  std::vector<std::thread> servers;
  for (unsigned seed = 1; seed <= 3; ++seed) {
    servers.emplace_back([&, seed] {
      std::mt19937 own(seed);
      do {
        const fisherlda::Model model = latest.get();
        right += Batch(step, own).right_answers(model);
        served += kBatch;
      } while (step < kSteps);
    });
  }
  for (; step < kSteps; ++step) learn(Batch(step, random));
  for (std::thread& server : servers) server.join();

  const Batch last(kSteps, random);
  std::printf("served %ld rows, with accuracy %.2f\n", served.load(),
              double(right) / double(served));
  std::printf("at the end: adapting %.2f, frozen %.2f\n",
              double(last.right_answers(latest.get())) / kBatch,
              double(last.right_answers(first)) / kBatch);
  latest.get().save("stream.flda");  // fisherlda.load opens it in Python
}
