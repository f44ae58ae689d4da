// Times the C++ library, and Eigen by hand, for library.py. The arguments are d, K and n. It reads
// the rows and labels from files, and prints a line for each job that it is given on its input: the
// least time of a call, and a number by which its answer is checked.
#include <Eigen/Core>
#include <chrono>
#include <fisherlda/fisherlda.hpp>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>

namespace {

using T = ROW_TYPE;
constexpr int kSingleRows = 256;

template <class Number>
std::vector<Number> numbers_in(const char* path, std::size_t count) {
  std::vector<Number> numbers(count);
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(numbers.data()), count * sizeof(Number));
  return numbers;
}

double least_time(const std::function<void()>& job) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (const auto begun = Clock::now(); Clock::now() - begun < std::chrono::milliseconds(150);) {
    const auto start = Clock::now();
    job();
    least = std::min<decltype(least)>(least, Clock::now() - start);
  }
  return least.count();
}

// As one writes it for a model whose size is known only when it is loaded.
template <int Order>
struct ByHand {
  ByHand(int d, int K) : weights(K, d), constants(K), scores(K) {
    const auto table = numbers_in<T>("coefficients", K * (d + 1));
    const Eigen::Map<const Eigen::Matrix<T, -1, -1, Eigen::RowMajor>> both(table.data(), K, d + 1);
    weights = both.leftCols(d);
    constants = both.col(d);
  }

  int predict_one(const T* x) {
    int best;
    scores.noalias() = weights * Eigen::Map<const Eigen::VectorX<T>>(x, weights.cols());
    (scores + constants).maxCoeff(&best);
    return best;
  }

  Eigen::Matrix<T, -1, -1, Order> weights;
  Eigen::VectorX<T> constants, scores;
};

}  // namespace

int main(int, char** argv) {
  const int d = std::stoi(argv[1]), K = std::stoi(argv[2]), n = std::stoi(argv[3]);
  const auto X = numbers_in<T>("rows", std::size_t(n) * d);
  const auto y = numbers_in<std::int32_t>("labels", n);
  const fisherlda::Model m = fisherlda::load("model");
  fisherlda::Statistics s(d, K);
  s.update(X.data(), y.data(), n);
  ByHand<Eigen::RowMajor> by_rows(d, K);
  ByHand<Eigen::ColMajor> by_columns(d, K);
  std::vector<T> out(std::size_t(n) * K);
  std::vector<std::int32_t> indices(std::size_t(n) * 5);

  int rows = 0, next = 0;
  const T* x = X.data();
  double answer = 0;
  const auto one_by_one = [&](auto& model) {
    return [&] {
      int sum = 0;
      for (int i = 0; i < kSingleRows; ++i) sum += model.predict_one(&X[i * d]);
      answer = sum;
    };
  };
  const auto fit = [&](const fisherlda::Statistics& from) {
    answer = double(fisherlda::fit(from).classes());
  };
  std::map<std::string, std::function<void()>> jobs{
      {"predict_one", one_by_one(m)},
      {"by_rows", one_by_one(by_rows)},
      {"by_columns", one_by_one(by_columns)},
      {"predict", [&] { m.predict(x, rows, indices.data()), answer = indices[rows - 1]; }},
      {"predict_proba", [&] { m.predict_proba(x, rows, out.data()), answer = out[0]; }},
      {"transform", [&] { m.transform(x, rows, out.data()), answer = out[0]; }},
      {"predict_top_k",
       [&] { m.predict_top_k(x, rows, 5, indices.data(), out.data()), answer = out[0]; }},
      {"fit",
       [&] {
         fisherlda::Statistics own(d, K);
         own.update(X.data(), y.data(), n);
         fit(own);
       }},
      {"fit_statistics", [&] { fit(s); }},
      {"learn",
       [&] {
         for (int i = 0; i < rows; ++i, next = (next + 1) % n) {
           s.update(&X[next * d], &y[next], 1);
           answer = fisherlda::fit(s).predict_one(&X[(next + 1) % n * d]);
         }
       }},
      {"merge",
       [&] {
         fisherlda::Statistics both = s;
         both.merge(s);
         answer = both.counts()[0];
       }},
      {"save", [&] { m.save("copy"), answer = 0; }},
      {"load", [&] { answer = double(fisherlda::load("model").classes()); }},
  };
  for (const std::string call : {"predict", "predict_proba", "transform", "predict_top_k"}) {
    jobs["batches_of_" + call] = [&, batch = jobs.at(call)] {
      for (int first = 0; first < kSingleRows; first += rows) x = &X[first * d], batch();
      x = X.data();
    };
  }
  std::cout.precision(17);
  for (std::string name; std::cin >> name >> rows;) {
    const double seconds = least_time(jobs.at(name));
    std::cout << seconds << ' ' << answer << std::endl;
  }
}
