#pragma once

#include "host/cli/options.h"

namespace flashgat::cli {

/// All throw Error on failure.
void run_train(const TrainOptions& options);
void run_predict(const PredictOptions& options);
void run_import(const ImportCommand& command);
void run_info(const InfoOptions& options);

}  // namespace flashgat::cli
