#pragma once

#include "host/cli/options.h"

namespace flashgat::cli {

/// All return the exit status, and throw Error on failure.
int run_train(const TrainOptions& options);
int run_inspect(const InspectOptions& options);
int run_predict(const PredictOptions& options);
int run_explain(const ExplainOptions& options);
int run_import(const ImportCommand& command);
int run_info(const InfoOptions& options);

}  // namespace flashgat::cli
