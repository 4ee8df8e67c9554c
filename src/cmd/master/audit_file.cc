#include "cmd/master/audit_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <utility>

#include "cmd/daemon/json_log.h"
#include "kindling/base/log.h"
#include "kindling/base/text.h"
#include "kindling/view/json_writer.h"

namespace kindling::cmd {
namespace {

using Outcome = master::AuditEntry::Outcome;

constexpr int kFormat = 1;
constexpr int kOlderFiles = 9;
constexpr size_t kLongestText = 2048;
// Else refused requests, which cost their sender nothing, could rotate the rest out of the files.
constexpr int kFruitlessEntriesAMinute = 120;

std::string_view NameOf(Outcome outcome) {
  constexpr std::array kNames = {"done", "no effect", "denied", "failed", "unknown"};
  return kNames.at(static_cast<size_t>(outcome));
}

}  // namespace

AuditFile::AuditFile(runtime::Loop& loop, std::string path, ByteCount max_size)
    : loop_(loop), path_(std::move(path)), max_size_(max_size) {}

Result<> AuditFile::Open() {
  if (path_.empty()) return {};
  file_.reset();
  KINDLING_ASSIGN(file_, platform::File::Open(path_, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK));
  return {};
}

void AuditFile::Add(const master::AuditEntry& entry) {
  const bool may_have_acted = entry.outcome == Outcome::kDone || entry.outcome == Outcome::kUnknown;
  if (!may_have_acted && !IsWithinAllowance()) return void(++left_out_);
  view::JsonWriter json;
  const auto text = [&json](std::string_view key, std::string_view value) {
    json.Key(key).StringOrNull(value.substr(0, kLongestText));
  };
  json.BeginObject().Key("format").Integer(kFormat);
  text("time", Timestamp(loop_.WallNow()));
  text("action", entry.action);
  text("subject", entry.subject);
  text("outcome", NameOf(entry.outcome));
  text("name", entry.who.name);
  text("role", runtime::NameOf(entry.who.role));
  text("proof", runtime::NameOf(entry.who.proof));
  text("token", entry.who.token_id);
  text("host", entry.who.host);
  text("detail", entry.detail);
  if (left_out_ > 0) json.Key("left_out").Integer(std::exchange(left_out_, 0));
  const std::string line = json.EndObject().Take();
  if (path_.empty()) return log::Info("Audit: {}", line);
  if (const Result<> written = Append(line + '\n'); !written) {
    log::Error("Cannot write the audit log ({}): {}", written.error().message, line);
    file_.reset();
  }
}

bool AuditFile::IsWithinAllowance() {
  if (loop_.Now() - allowance_start_ >= std::chrono::minutes(1)) {
    allowance_start_ = loop_.Now();
    allowance_used_ = 0;
  }
  return ++allowance_used_ <= kFruitlessEntriesAMinute;
}

// The path is looked at each time, so that logrotate may move the file without telling us.
Result<> AuditFile::Append(const std::string& line) {
  struct stat named{};
  struct stat open{};
  const bool is_same = file_ && stat(path_.c_str(), &named) == 0 &&
                       fstat(file_->descriptor(), &open) == 0 && named.st_ino == open.st_ino;
  if (!is_same) {
    KINDLING_TRY(Open());
  } else if (S_ISREG(open.st_mode) && open.st_size + std::ssize(line) > max_size_.bytes) {
    // A file that cannot be moved still takes the line.
    if (const Result<> rotated = Rotate(); !rotated) {
      log::Warn("Cannot rotate the audit log: {}", rotated.error().message);
    }
    KINDLING_TRY(Open());
  }
  return file_->Write(line);
}

Result<> AuditFile::Rotate() {
  for (int number = kOlderFiles - 1; number > 0; --number) {
    const Result<> moved = platform::Rename(fmt::format("{}.{}", path_, number),
                                            fmt::format("{}.{}", path_, number + 1));
    if (!moved && moved.error().code != ErrorCode::kNotFound) return moved;
  }
  return platform::Rename(path_, path_ + ".1");
}

}  // namespace kindling::cmd
