#include "client/cli/receipts.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "client/cli/digest.h"
#include "client/cli/input.h"
#include "core/base/errors.h"

namespace halfpixel::cli {
namespace {

constexpr char kAttribute[] = "user.halfpixel";
constexpr size_t kMaxAttributeBytes = 4096;
constexpr std::string_view kJournalPrefix = ".halfpixel-resume-";
constexpr std::string_view kVersionField = "1 ";

// Without a result, its text fits in an ext4 inode and takes no room on the disk.
struct Receipt {
  // Nothing for another version, or for a line that a crash cut short.
  static std::optional<Receipt> Parse(std::string_view text) {
    constexpr size_t kTail = 2 * (1 + kDigestLength);
    if (!text.starts_with(kVersionField) || text.size() < kVersionField.size() + kTail) return {};
    text.remove_prefix(kVersionField.size());
    const std::string_view tail = text.substr(text.size() - kTail);
    if (tail.front() != ' ' || tail[kTail / 2] != ' ') return {};
    return Receipt{text.substr(0, text.size() - kTail), tail.substr(1, kDigestLength),
                   tail.substr(kTail - kDigestLength)};
  }

  std::string Text() const {
    return fmt::format("{}{} {} {}", kVersionField, result, file, origin);
  }

  std::string_view result;  // In base64, or "-".
  std::string_view file;    // A digest of the output as it was written.
  std::string_view origin;
};

// Inodes and change times are left out, as they do not survive a copy or some mounts.
std::string FileDigest(const fs::path& name, const struct stat& facts) {
  return Digest({name.native(), std::to_string(facts.st_size),
                 fmt::format("{}.{:09}", facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec)});
}

// Of the merged recipe, so that a preset that was edited counts as another.
std::string RecipeDigest(const Order& order) {
  v1::Item item;
  *item.mutable_recipe() = order.recipe;
  item.mutable_recipe()->clear_version();
  *item.mutable_boxes() = order.item.boxes();
  return Digest({item.SerializeAsString()});
}

std::string EncodePart(const v1::Result& result, int index) {
  v1::Result part;
  *part.add_outputs() = result.outputs(index);
  if (index == 0) *part.mutable_warnings() = result.warnings();
  return absl::Base64Escape(part.SerializeAsString());
}

void MergePart(const std::string& encoded, v1::Result& result) {
  std::string bytes;
  v1::Result part;
  if (absl::Base64Unescape(encoded, &bytes) && part.ParseFromString(bytes)) result.MergeFrom(part);
}

std::string JournalName(Shard shard) {
  return fmt::format("{}{}-of-{}", kJournalPrefix, shard.index, shard.count);
}

// Another shard of as many has none of this one's files.
bool MayConcern(const std::string& name, Shard shard) {
  return name.starts_with(kJournalPrefix) &&
         (name == JournalName(shard) || !name.ends_with(fmt::format("-of-{}", shard.count)));
}

}  // namespace

Receipts::Receipts(const Order& order, Options options)
    : options_(std::move(options)), recipe_digest_(RecipeDigest(order)) {
  std::error_code ignored;  // No output could be written there either.
  real_folder_ = fs::weakly_canonical(fs::absolute(options_.folder, ignored), ignored);
}

Status Receipts::ReadJournals() {
  // Where times are coarse, outputs of two origins may look alike. Neither is then trusted.
  Scratch& scratch =
      scratch_.emplace("CREATE TABLE receipts (file PRIMARY KEY, origin, result) WITHOUT ROWID");
  Scratch::Statement insert = scratch.Prepare(
      "INSERT INTO receipts VALUES (?, ?, ?) "
      "ON CONFLICT (file) DO UPDATE SET origin = NULL WHERE origin != excluded.origin");
  std::error_code error;  // With no folder there is nothing to resume.
  for (fs::directory_iterator child(options_.folder, error);
       !error && child != fs::directory_iterator(); child.increment(error)) {
    if (!MayConcern(child->path().filename(), options_.shard)) continue;
    const Status status = ReadJournal(child->path(), insert);
    if (!status.ok()) return AboutFile("cannot read " + child->path().string(), status);
  }
  find_in_journals_ = scratch.Prepare("SELECT result FROM receipts WHERE file = ? AND origin = ?");
  return {};
}

std::optional<std::string> Receipts::OriginOf(const fs::path& input) const {
  struct stat facts {};
  if (stat(input.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
  std::error_code error;
  const fs::path real = fs::canonical(input, error);
  if (error) return std::nullopt;
  return Digest({recipe_digest_, FileDigest(real.lexically_relative(real_folder_), facts)});
}

Status Receipts::Issue(const Descriptor& file, const fs::path& output, const std::string& origin,
                       const v1::Result& result, int index) {
  struct stat facts {};
  if (fstat(file.number(), &facts) != 0) return SystemError();
  const std::string text =
      Receipt{options_.with_results ? EncodePart(result, index) : "-",
              FileDigest(output.lexically_relative(options_.folder), facts), origin}
          .Text();
  const bool is_attached = text.size() <= kMaxAttributeBytes &&
                           fsetxattr(file.number(), kAttribute, text.data(), text.size(), 0) == 0;
  return is_attached || !options_.with_journal ? Status() : AddToJournal(text);
}

std::optional<v1::Result> Receipts::Find(const std::vector<fs::path>& outputs,
                                         const std::string& origin) {
  v1::Result result;
  for (const fs::path& output : outputs) {
    const std::optional<std::string> part = FindOne(output, origin);
    if (!part) return std::nullopt;
    MergePart(*part, result);
  }
  if (result.outputs_size() != std::ssize(outputs)) result.Clear();
  return result;
}

Status Receipts::ReadJournal(const fs::path& path, Scratch::Statement& insert) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return SystemError();
  return file.ReadRecords({}, '\n', [&insert](std::string_view line) {
    const std::optional<Receipt> receipt = Receipt::Parse(line);
    if (receipt) insert.Run(receipt->file, receipt->origin, receipt->result);
    return Status();
  });
}

Status Receipts::AddToJournal(const std::string& receipt) {
  std::string line = receipt + "\n";
  if (!journal_) {
    const fs::path path = options_.folder / JournalName(options_.shard);
    Descriptor file(open(path.c_str(), O_CREAT | O_WRONLY | O_APPEND | O_CLOEXEC, 0666));
    if (!file.is_open()) return AboutFile(path, SystemError());
    // The last run may have ended in the middle of a line.
    if (lseek(file.number(), 0, SEEK_END) > 0) line.insert(0, "\n");
    journal_.emplace(std::move(file));
  }
  return journal_->AppendLine(line);
}

std::optional<std::string> Receipts::FindOne(const fs::path& output, const std::string& origin) {
  struct stat facts {};
  if (stat(output.c_str(), &facts) != 0) return std::nullopt;
  const std::string file = FileDigest(output.lexically_relative(options_.folder), facts);

  std::array<char, kMaxAttributeBytes> text{};
  const ssize_t size = getxattr(output.c_str(), kAttribute, text.data(), text.size());
  if (size >= 0) {
    const std::optional<Receipt> receipt = Receipt::Parse({text.data(), static_cast<size_t>(size)});
    if (!receipt || receipt->file != file || receipt->origin != origin) return std::nullopt;
    return std::string(receipt->result);
  }
  if (!find_in_journals_ || !find_in_journals_->Run(file, origin)) return std::nullopt;
  return std::string(find_in_journals_->Bytes(0));
}

}  // namespace halfpixel::cli
