#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace flashgat {

struct PublishedFile {
  std::string name;
  std::size_t bytes = 0;
  std::string sha256;  ///< Empty, with 0 bytes, for an archive whose published form we have not had at hand.
};

struct PublishedSet {
  std::string name;
  std::string folder_url;
  std::string credit;
  std::vector<PublishedFile> files;
};

/// The contents of data/catalogue.txt.
std::vector<PublishedSet> catalogue();

}  // namespace flashgat
