#pragma once

#include "host/cli/options.h"

namespace flashgat::cli {

/// Both throw Error on failure.
void run_train(const TrainOptions& options);
void run_info(const InfoOptions& options);

}  // namespace flashgat::cli
