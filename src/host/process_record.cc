#include "host/process_record.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "host/files.h"

namespace kindling::host {
namespace {

constexpr std::string_view kFormat = "kindling-process 2";

template <size_t N>
struct Text {
  uint32_t size = 0;
  std::array<char, N> bytes{};

  static Text Of(std::string_view text) {
    Text fixed{static_cast<uint32_t>(std::min(text.size(), N))};
    std::copy_n(text.begin(), fixed.size, fixed.bytes.begin());
    return fixed;
  }
  std::string ToString() const { return {bytes.data(), std::min<size_t>(size, N)}; }
};

// The note follows, and then shim::Usage.
struct Stored {
  shim::Status status;
  Text<28> format;
  Text<60> boot_id;
  Text<56> tag;
  uint32_t leased = 0;
  Text<1000> verdict;
  uint32_t note_size = 0;
};
static_assert(sizeof(Stored) == 5304);

// Opened for both directions, so that neither end ever blocks or gets SIGPIPE.
Result<platform::File> OpenFifo(const std::string& path) {
  return platform::File::Open(path, O_RDWR | O_NONBLOCK);
}

Result<platform::File> MakeFifo(const std::string& path) {
  if (mkfifo(path.c_str(), 0600) != 0 && errno != EEXIST) return FailWithErrno(path, errno);
  return OpenFifo(path);
}

}  // namespace

Result<ProcessRecord::ShimFiles> ProcessRecord::Create(const Origin& origin) const {
  Stored stored;
  stored.format = Text<28>::Of(kFormat);
  stored.boot_id = Text<60>::Of(origin.boot_id);
  stored.tag = Text<56>::Of(origin.tag);
  stored.leased = origin.leased ? 1 : 0;
  stored.note_size = static_cast<uint32_t>(origin.note.size());
  std::string bytes(sizeof stored, '\0');
  std::memcpy(bytes.data(), &stored, sizeof stored);

  ShimFiles files;
  KINDLING_ASSIGN(files.record, platform::File::Open(path_, O_WRONLY | O_CREAT | O_TRUNC));
  KINDLING_TRY(files.record.Write(bytes + origin.note + std::string(sizeof(shim::Usage), '\0')));
  KINDLING_ASSIGN(files.events, MakeFifo(events_path()));
  KINDLING_ASSIGN(files.orders, MakeFifo(orders_path()));
  return files;
}

Result<ProcessRecord::Contents> ProcessRecord::Read() const {
  KINDLING_ASSIGN(const std::string bytes, ReadWholeFile(path_));
  Stored stored;
  if (bytes.size() >= sizeof stored) std::memcpy(&stored, bytes.data(), sizeof stored);
  shim::Usage usage;
  if (stored.format.ToString() != kFormat ||
      bytes.size() != sizeof stored + stored.note_size + sizeof usage) {
    return Fail(ErrorCode::kDamaged, "{} is incomplete", path_);
  }
  std::memcpy(&usage, bytes.data() + bytes.size() - sizeof usage, sizeof usage);
  return Contents{stored.status,
                  {stored.boot_id.ToString(), stored.tag.ToString(),
                   bytes.substr(sizeof stored, stored.note_size), stored.leased != 0},
                  stored.verdict.ToString(),
                  usage};
}

void ProcessRecord::Remove() const {
  for (const std::string& path : {events_path(), orders_path(), path_}) unlink(path.c_str());
}

Result<platform::File> ProcessRecord::OpenEvents() const {
  return platform::File::Open(events_path(), O_RDONLY | O_NONBLOCK);
}

Result<> ProcessRecord::OrderStop(Duration grace, std::string_view verdict) const {
  // The order counts for more than its reason, so it goes out even if that cannot be kept.
  if (const auto contents = Read(); contents && contents->verdict.empty()) {
    const auto fixed = Text<1000>::Of(verdict);
    const auto file = platform::File::Open(path_, O_WRONLY);
    [[maybe_unused]] const ssize_t kept =
        file ? pwrite(file->descriptor(), &fixed, sizeof fixed, offsetof(Stored, verdict)) : 0;
  }
  KINDLING_ASSIGN(const platform::File orders, OpenFifo(orders_path()));
  const int64_t nanos = grace.count();
  if (write(orders.descriptor(), &nanos, sizeof nanos) < 0)
    return FailWithErrno(orders.path(), errno);
  return {};
}

bool DrainEvents(const platform::File& events) {
  std::array<char, 64> buffer{};
  while (true) {
    const ssize_t size = read(events.descriptor(), buffer.data(), buffer.size());
    if (size <= 0) return size != 0;
  }
}

}  // namespace kindling::host
