#include "host/data/download.h"

#include <curl/curl.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <memory>

#include "flashgat/error.h"
#include "host/data/data_files.h"
#include "host/support/files.h"

namespace flashgat {
namespace {

namespace fs = std::filesystem;

constexpr long kConnectSeconds = 15;
constexpr long kStalledSeconds = 30;
constexpr long kMaxRedirects = 10;
constexpr std::size_t kMaxUnpinnedBytes = std::size_t{1} << 30;

bool is_published(std::string_view contents, const PublishedFile& file) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(contents.data()), contents.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, "")) == file.sha256;
}

struct Transfer {
  std::string contents;
  std::size_t expected_bytes = 0;
  std::function<void(std::size_t)> on_bytes;

  /// Ends the transfer, by taking nothing, once it is longer than the published file.
  static std::size_t receive(const char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    if (transfer.contents.size() + count > transfer.expected_bytes) return 0;
    transfer.contents.append(bytes, count);
    transfer.on_bytes(transfer.contents.size());
    return count;
  }
};

std::string download(const std::string& url, const PublishedFile& file, std::function<void(std::size_t)> on_bytes) {
  Transfer transfer{.expected_bytes = file.sha256.empty() ? kMaxUnpinnedBytes : file.bytes,
                    .on_bytes = std::move(on_bytes)};
  transfer.contents.reserve(file.bytes);
  std::array<char, CURL_ERROR_SIZE> reason{};
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  if (curl == nullptr) throw Error("libcurl failed to start");
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, kMaxRedirects);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kStalledSeconds);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "flashgat");
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Transfer::receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);

  const CURLcode status = curl_easy_perform(curl);
  if (status != CURLE_OK && status != CURLE_WRITE_ERROR) {
    throw Error(reason[0] != '\0' ? reason.data() : curl_easy_strerror(status));
  }
  if (status == CURLE_OK && file.sha256.empty()) {
    require_whole_archive(transfer.contents);
  } else if (status != CURLE_OK || !is_published(transfer.contents, file)) {
    throw Error("what arrived does not have the published checksum, and was not kept");
  }
  return std::move(transfer.contents);
}

}  // namespace

void fetch(const PublishedSet& set, const fs::path& folder, const DownloadObserver& observer) {
  std::vector<PublishedFile> missing;
  std::size_t total = 0;
  for (const PublishedFile& file : set.files) {
    const fs::path path = folder / file.name;
    std::error_code absent;
    if (file.sha256.empty() ? fs::exists(path, absent)
                            : fs::file_size(path, absent) == file.bytes && is_published(read_file(path), file))
      continue;
    missing.push_back(file);
    total += file.bytes;
  }

  std::size_t done = 0;
  for (auto file = missing.begin(); file != missing.end(); done += file->bytes, ++file) {
    try {
      const std::string contents = download(set.folder_url + "/" + file->name, *file, [&](std::size_t bytes) {
        if (observer) observer(file->name, done + bytes, total);
      });
      std::error_code error;
      fs::create_directories(folder, error);
      if (error) throw Error(fmt::format("cannot create {}: {}", folder.string(), error.message()));
      write_file(folder / file->name, contents);
    } catch (const Error& error) {
      std::string names;
      for (auto left = file; left != missing.end(); ++left) {
        std::error_code absent;
        names +=
            fmt::format("\n  {}/{}{}", set.folder_url, left->name,
                        fs::exists(folder / left->name, absent) ? "  (the copy there is not the published file)" : "");
      }
      throw Error(
          fmt::format("cannot download {}: {}\nPut these files in {}, or put the whole set in a folder given "
                      "with --data-dir:{}",
                      file->name, error.what(), folder.string(), names));
    }
  }
}

}  // namespace flashgat
