#pragma once

#include "host/data/dataset.h"

namespace flashgat {

/// A generated citation graph of Cora's size, always the same, with a split.
Dataset generate_demo();

}  // namespace flashgat
