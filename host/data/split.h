// Splits for data that comes without one.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>

#include "host/data/dataset.h"

namespace flashgat {

/// Of training, validation and test.
using Shares = std::array<double, 3>;

/// From text such as 60/20/20. Nothing for text of another form; throws Error for shares that are not positive.
std::optional<Shares> parse_shares(std::string_view text);

/// Draws a split where the data has none or the options ask for shares, and takes a missing validation or test set
/// from the training nodes. Each class is shared out alike, and several graphs are shared out whole. With `id_of`, the
/// draw does not depend on the order of the nodes.
void complete_split(Dataset& dataset, const ReadOptions& options,
                    const std::function<std::string_view(int)>& id_of = {});

/// Planetoid's proportions: 20 nodes of each class train, 500 others validate and 1,000 test. A small class gives at
/// most a third of its nodes, and a small graph shares what is left one to two. The draw is always the same.
void split_like_planetoid(Dataset& dataset);

/// pyGAT's fixed rows. Throws Error for fewer than 1,500 nodes.
void split_like_pygat(Dataset& dataset);

}  // namespace flashgat
