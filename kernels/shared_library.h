#pragma once

#include <dlfcn.h>

#include <string>

#include "kernels/common/error.h"

namespace flashgat {

/// A library that is loaded when it is first needed, and then stays. Loading cuBLAS takes 600 MB of address space and
/// longer than a small training, which a program that uses the CPU should not pay.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& soname) {
    if (dlopen(soname.c_str(), RTLD_LAZY | RTLD_GLOBAL) == nullptr)
      throw Error(std::string("cannot load ") + dlerror());
  }

  /// Found as the dynamic linker would find it, so that tools can interpose.
  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(RTLD_DEFAULT, name);
    if (address == nullptr) throw Error(std::string("cannot find the library function ") + name);
    return reinterpret_cast<Function*>(address);
  }
};

}  // namespace flashgat
