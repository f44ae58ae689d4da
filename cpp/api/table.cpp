// One build's table of calls, which turns exceptions into statuses.
#include <cstdio>

#include "api/calls.hpp"
#include "api/model.hpp"
#include "api/statistics.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/resources.hpp"

namespace fisherlda::library {
namespace {

// It needs no allocation, so that it can report a lack of memory.
thread_local char last_message[2048];

// The status of the exception that is being handled.
fisherlda_Status failure() {
  const auto noted = [](fisherlda_Status status, const char* message) {
    std::snprintf(last_message, sizeof last_message, "%s", message);
    return status;
  };
  try {
    throw;
  } catch (const BadFile& error) {
    return noted(FISHERLDA_BAD_FILE, error.what());
  } catch (const std::invalid_argument& error) {
    return noted(FISHERLDA_INVALID_ARGUMENT, error.what());
  } catch (const FileError& error) {
    return noted(FISHERLDA_IO_ERROR, error.what());
  } catch (const TooLarge& error) {
    return noted(FISHERLDA_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return noted(FISHERLDA_OUT_OF_MEMORY, "There is not enough memory for this call.");
  } catch (const std::exception& error) {
    return noted(FISHERLDA_INTERNAL_ERROR, error.what());
  }
}

// Its arguments are deduced from the member of the table that it is assigned to.
template <auto Call, class... Arguments>
fisherlda_Status guarded(Arguments... arguments) {
  try {
    Call(arguments...);
    return FISHERLDA_SUCCESS;
  } catch (const std::exception&) {
    return failure();
  }
}

void set_threads(int threads) {
  require(threads >= 0, "The number of threads must not be negative.");
  set_thread_count(threads);
}

void get_threads(int* threads) { given(threads, "threads") = thread_count(); }

constexpr auto statistics_update_f32 = statistics_update<float>;
constexpr auto statistics_update_f64 = statistics_update<double>;
constexpr auto model_predict_f32 = model_predict<float>;
constexpr auto model_predict_f64 = model_predict<double>;
constexpr auto model_evaluate_f32 = model_evaluate<float>;
constexpr auto model_evaluate_f64 = model_evaluate<double>;
constexpr auto model_top_k_f32 = model_top_k<float>;
constexpr auto model_top_k_f64 = model_top_k<double>;

#define FISHERLDA_GUARDED(name) guarded<name>,
constexpr fisherlda_Calls kCalls{adopt_system_limits, []() -> const char* { return last_message; },
                                 [](fisherlda_Statistics* statistics) { delete statistics; },
                                 [](fisherlda_Model* model) { delete model; },
                                 FISHERLDA_EACH_CALL(FISHERLDA_GUARDED)};
#undef FISHERLDA_GUARDED

}  // namespace
}  // namespace fisherlda::library

extern "C" FISHERLDA_API const fisherlda_Calls* FISHERLDA_TABLE() {
  return &fisherlda::library::kCalls;
}
