// Between the C interface's types and the C++ ones.
#pragma once

#include <functional>

#include "flashgat/c_api.h"
#include "flashgat/graph.h"
#include "flashgat/rows.h"

struct flashgat_context {  // NOLINT(readability-identifier-naming)
  flashgat::Context context;
};

namespace flashgat::c {

flashgat_status guard_body(const std::function<void()>& body) noexcept;

/// Turns whatever `body` throws into a status and the thread's last error.
template <class Body>
flashgat_status guard(const Body& body) noexcept {
  return guard_body(std::cref(body));
}

/// Throws Error for null.
template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(std::string("the argument `") + name + "` is null");
  return *pointer;
}

inline Context& context_of(flashgat_context* context) { return given(context, "context").context; }
Precision precision_of(std::int32_t precision);
Rows rows_of(const flashgat_rows& rows);
ConstRows const_rows_of(const flashgat_rows& rows);
Edges edges_of(const flashgat_edges& edges);

}  // namespace flashgat::c
