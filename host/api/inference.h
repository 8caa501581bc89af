#pragma once

#include "host/api/model.h"

namespace flashgat {

/// One pass of Model::predict.
void infer(const Model::Impl& model, Context& context, Compute compute, const Pass& pass, const Prediction& prediction);

}  // namespace flashgat
