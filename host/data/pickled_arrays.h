// NumPy arrays and SciPy matrices inside a pickle.
#pragma once

#include "host/data/pickle.h"
#include "host/graph/labelled_graph.h"

namespace flashgat {

/// The non-zeros of a two-dimensional ndarray or of a csr_matrix. Throws Error for anything else, for inconsistent
/// indices and for values that are not finite.
Features unpickle_matrix(const PickleValue& value);

}  // namespace flashgat
