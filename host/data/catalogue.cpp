#include "host/data/catalogue.h"

#include <sstream>

namespace flashgat {

std::vector<PublishedSet> catalogue() {
  std::istringstream text(
#include "catalogue.inc"
  );
  std::vector<PublishedSet> sets;
  for (std::string word; text >> word;) {
    if (word == "set") {
      PublishedSet& set = sets.emplace_back();
      std::getline(text >> set.name >> set.folder_url >> std::ws, set.credit);
    } else if (word == "file") {
      PublishedFile& file = sets.back().files.emplace_back();
      text >> file.name >> file.bytes >> file.sha256;
    } else if (word == "archive") {
      text >> sets.back().files.emplace_back().name;
    } else {
      std::getline(text, word);
    }
  }
  return sets;
}

}  // namespace flashgat
