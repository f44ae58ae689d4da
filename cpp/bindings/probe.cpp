// The module that says which of the extension modules this processor can run.
#include <Python.h>

#include "api/instruction_set.hpp"

namespace {

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_probe", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__probe() {
  std::string chosen;
  try {
    chosen = fisherlda::choose_instruction_set();
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_ImportError, "%s", error.what());
  }
  PyObject* module = PyModule_Create(&definition);
  // Before 3.14 a nested lock on a dictionary lets go of it, so there this turns the GIL back on.
#if defined(Py_GIL_DISABLED) && PY_VERSION_HEX >= 0x030E0000
  if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
  if (module && (PyModule_AddStringConstant(module, "isa", chosen.c_str()) != 0 ||
                 PyModule_AddStringConstant(module, "built", FISHERLDA_BUILT) != 0)) {
    Py_CLEAR(module);
  }
  return module;
}
