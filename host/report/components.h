#pragma once

#include "host/support/matrix.h"

namespace flashgat {

/// Each row's coordinates along the rows' first two principal components.
Matrix principal_components(Matrix rows);

}  // namespace flashgat
