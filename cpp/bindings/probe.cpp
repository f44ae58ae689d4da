// Says which instruction sets this processor and its operating system can run. It is built with
// no special flags, and tests every feature that CMakeLists.txt enables for a variant.
#include <Python.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace {

// 0 for the baseline, 1 for AVX2 and 2 for AVX-512.
long level() {
#ifdef __x86_64__
  const auto all = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) ||
      !all(c, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_XSAVE |
                  bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) {
    return 0;
  }
  unsigned saved;  // the registers that the system saves
  __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!all(saved, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !all(b, bit_AVX2)) return 0;
  const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
  return all(saved, 0xE6) && all(b, avx512) ? 2 : 1;
#else
  return 0;
#endif
}

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_probe", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__probe() {
  PyObject* module = PyModule_Create(&definition);
  if (module && (PyModule_AddIntConstant(module, "level", level()) != 0 ||
                 PyModule_AddStringConstant(module, "built", FISHERLDA_BUILT) != 0)) {
    Py_CLEAR(module);
  }
  return module;
}
