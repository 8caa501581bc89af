// The whole C++ interface. docs/library.md is its manual, and c_api.h is the C interface.
#pragma once

#include "flashgat/attention.h"
#include "flashgat/layer.h"
#include "flashgat/model.h"
#include "flashgat/train.h"
