// Uses every call of the C++ interface, against a textbook LDA in the host's own Eigen.
#include <Eigen/Cholesky>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <fisherlda/fisherlda.hpp>
#include <fstream>
#include <iterator>
#include <random>
#include <thread>

#ifdef __linux__
#include <sys/resource.h>
#endif

namespace {

using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
constexpr int n = 6000, d = 300, K = 120;

std::atomic<int> failures{0};
#define EXPECT(...) ((__VA_ARGS__) || (std::printf("line %d failed\n", __LINE__), ++failures))

template <class Call>
bool fails(fisherlda_Status status, const char* words, const Call& call) {
  try {
    call();
  } catch (const fisherlda::Error& error) {
    return error.status() == status && std::strstr(error.what(), words);
  }
  return false;
}

// 1 where the system does not say.
long running_threads() {
  std::error_code error;
  const std::filesystem::directory_iterator tasks("/proc/self/task", error);
  return error ? 1 : std::distance(begin(tasks), end(tasks));
}

struct Data {
  Data() : X(n, d) {
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    for (int i = 0; i < n; ++i) {
      y.push_back(i % K);
      for (int j = 0; j < d; ++j) X(i, j) = 10 + normal(random) + 3 * (j == i % K);
    }
  }

  Rows probabilities() const {
    Rows means = Rows::Zero(K, d), residuals = X;
    for (int i = 0; i < n; ++i) means.row(i % K) += X.row(i) * K / n;
    for (int i = 0; i < n; ++i) residuals.row(i) -= means.row(i % K);
    const Rows weights = (residuals.transpose() * residuals / n).llt().solve(means.transpose());
    Rows scores = (X * weights).rowwise() - (means * weights).diagonal().transpose() / 2;
    scores = (scores.colwise() - scores.rowwise().maxCoeff()).array().exp().eval();
    return scores.array().colwise() / scores.rowwise().sum().array();
  }

  Rows X;
  std::vector<std::int32_t> y;
};

fisherlda::Model textbook(const fisherlda::Statistics& s) {
  fisherlda::Options options;
  options.shrinkage = 0;
  options.distances = true;
  return fisherlda::fit(s, options);
}

// It runs first, while there is one thread.
void check_single_rows_start_no_thread(const Data& data, const fisherlda::Statistics& s) {
  const fisherlda::Model fitted = textbook(s);
  textbook(s).save("from_cpp.flda");
  EXPECT(fisherlda::threads() == 1 && running_threads() == 1);
  fisherlda::set_threads(3);
  for (const fisherlda::Model& m : {fitted, fisherlda::load("from_cpp.flda")}) {
    double out[K];
    std::int32_t top[2];
    const double* const x = data.X.data();
    m.predict_top_k(x, 1, 2, top, out);
    EXPECT(m.predict_one(x) == top[0] && m.components() == K - 1);
    m.predict_proba(x, 1, out);
    m.transform(x, 1, out);
    m.mahalanobis(x, 1, out);
    m.novelty(x, 1, out);
  }
  EXPECT(running_threads() == 1);
}

void check_outputs(const Data& data, const fisherlda::Model& m) {
  const Rows expected = data.probabilities();
  Rows out(n, K);
  m.predict_proba(data.X.data(), n, out.data());
  EXPECT((out - expected).cwiseAbs().maxCoeff() < 1e-8);
  m.predict_log_proba(data.X.data(), n, out.data());
  EXPECT((out.array().exp() - expected.array()).abs().maxCoeff() < 1e-8);
  m.decision_function(data.X.data(), n, out.data());

  std::vector<std::int32_t> labels(n);
  m.predict(data.X.data(), n, labels.data());
  std::vector<std::thread> threads;
  for (int first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      for (int i = first; i < n; i += 4) {
        int best, highest;
        expected.row(i).maxCoeff(&best);
        out.row(i).maxCoeff(&highest);
        EXPECT(m.predict_one(&data.X(i, 0)) == best && labels[std::size_t(i)] == best &&
               highest == best);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();

  const Eigen::RowVectorXf narrow = data.X.row(0).cast<float>();
  Eigen::RowVectorXf chances(K);
  m.predict_proba(narrow.data(), 1, chances.data());
  EXPECT((chances.cast<double>() - expected.row(0)).cwiseAbs().maxCoeff() < 1e-4);
  EXPECT(m.features() == d && m.classes() == K && m.label(17) == "17" && m.feature_name(0).empty());
}

void check_failures(const Data& data, fisherlda::Statistics s, const fisherlda::Model& m) {
  std::vector<double> row(d, 1.0);
  const std::uint64_t nan = 0x7FF8000000000000u;
  std::memcpy(&row[5], &nan, sizeof nan);
  const auto invalid = FISHERLDA_INVALID_ARGUMENT;
  EXPECT(fails(invalid, "NaN", [&] { m.predict_one(row.data()); }));
  EXPECT(fails(invalid, "NaN", [&] { s.update(row.data(), data.y.data(), 1); }));
  EXPECT(s.counts() == std::vector<double>(K, n / K));
  EXPECT(fails(invalid, "model is null", [&] { fisherlda::Model().predict_one(row.data()); }));
  EXPECT(fails(FISHERLDA_IO_ERROR, "absent", [] { fisherlda::load("absent"); }));

  std::ifstream file("from_cpp.flda", std::ios::binary);
  std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});
  EXPECT(fisherlda::load(bytes.data(), bytes.size()).classes() == K);
  bytes[999] ^= 1;
  EXPECT(
      fails(FISHERLDA_BAD_FILE, "damaged", [&] { fisherlda::load(bytes.data(), bytes.size()); }));

#ifdef __linux__
  // Two rows make the means of every class, which take 2 GB.
  const rlimit limit{1 << 30, RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
  EXPECT(fails(FISHERLDA_OUT_OF_MEMORY, "memory",
               [&] { fisherlda::Statistics(d, 900000).update(data.X.data(), data.y.data(), 2); }));
#endif
}

}  // namespace

int main() {
  const Data data;
  fisherlda::set_threads(1);
  fisherlda::Statistics s(d, K), rest = s;
  s.update(data.X.data(), data.y.data(), 7);
  rest.update(&data.X(7, 0), &data.y[7], n - 7);
  rest.save("rest.flda");
  s.merge(fisherlda::load_statistics("rest.flda"));
  EXPECT(s.features() == d && s.classes() == K);

  check_single_rows_start_no_thread(data, s);
  check_outputs(data, textbook(s));
  check_failures(data, s, textbook(s));
  std::printf("%s %s\n", failures ? "failed" : "ok", fisherlda::instruction_set().c_str());
  return failures > 0;
}
