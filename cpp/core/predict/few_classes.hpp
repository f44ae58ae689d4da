// One row against a linear model of a few classes. Such a call is over in a few dozen cycles, so
// the row is centred, scored and decided without leaving the registers.
#pragma once

#include "core/predict/program.hpp"

namespace fisherlda {

// Each class takes a register, and the narrowest instruction set has sixteen.
constexpr Index kMostInRegisters = 12;

// The class with the highest of f's functions of x; -1 if those are not finite. Unless `out` is
// null it gets them too, in whole vectors.
template <class In>
using FewClassesKernel = Index (*)(const Functions<double>& f, const In* x, double* out);

// Null unless the program is linear in its columns, has few classes, and has no costs.
template <class In>
FewClassesKernel<In> plan_few_classes(const Program& p);

}  // namespace fisherlda
