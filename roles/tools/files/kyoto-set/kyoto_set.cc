// kyoto-set FILE msync|pmem_persist RECORDS
//
// Times SETs of new records in a Kyoto Cabinet hash database, each durable on return. Prints JSON.
// Keys and values are those of `kchashtest order -set`. Unlike kchashtest, this keeps the blocks that
// FILE already has, so that the caller decides whether they can be mapped with huge pages. FILE must
// be new, or hold only zeros.
//
// msync         The library as it is, with OAUTOSYNC: a SET grows the file, msyncs the mapping, cuts
//               the file back and fsyncs it.
// pmem_persist  A SET persists the bytes that it stores, in order: the record, the bucket or link that
//               points to it, and the header. It makes no system call. There is no metadata to
//               persist: the file has its full size beforehand, and is mapped with MAP_SYNC.

#include <fcntl.h>
#include <kcplantdb.h>
#include <libpmem.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

const int64_t HUGE_PAGE = 2 << 20;
const int64_t RECORD_BYTES = 32;
const int64_t MOST_RECORDS = 99999999;  // keys have eight digits
const int64_t DEFAULT_MAP_BYTES = 64 << 20;

// The library's mapping of the database, from when its stores are to be persisted.
char* persistent_map = nullptr;

// Stands between the hash database, which is all in a header, and the library's file.
class DurableFile : public kyotocabinet::File {
 public:
  bool write(int64_t offset, const void* data, size_t size) {
    return File::write(offset, data, size) && persist(offset, size);
  }
  bool write_fast(int64_t offset, const void* data, size_t size) {
    return File::write_fast(offset, data, size) && persist(offset, size);
  }
  bool synchronize(bool hard) { return persistent_map || File::synchronize(hard); }

 private:
  static bool persist(int64_t offset, size_t size) {
    if (persistent_map) pmem_persist(persistent_map + offset, size);
    return true;
  }
};

// The new name keeps this database apart from the one that is compiled into the library.
#define File DurableFile
#define HashDB DurableHashDB
#include <kchashdb.h>
#undef File
#undef HashDB

namespace {

using Database = kyotocabinet::DurableHashDB;

[[noreturn]] void fail(const std::string& what, const char* cause = std::strerror(errno)) {
  std::fprintf(stderr, "kyoto-set: %s: %s\n", what.c_str(), cause);
  std::_Exit(1);
}

void require(bool done, const Database& database, const std::string& what) {
  if (!done) fail(what, database.error().message());
}

int64_t whole_huge_pages(int64_t size) { return (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE; }

// The bytes of a database with no records: its header and its buckets.
std::string empty_database(const std::string& path) {
  Database database;
  require(database.open(path, Database::OWRITER | Database::OCREATE | Database::OTRUNCATE), database, path);
  std::string bytes(database.size(), '\0');
  require(database.close(), database, path);
  if (!std::ifstream(path).read(&bytes[0], bytes.size()) || unlink(path.c_str())) fail(path);
  return bytes;
}

// Written blocks, so that no fault has to allocate or convert one.
void lay_out(int file, const std::string& path, std::string bytes, int64_t size) {
  std::ifstream old(path);
  if (std::any_of(std::istreambuf_iterator<char>(old), {}, [](char byte) { return byte; }))
    fail(path, "it is not empty");
  bytes.resize(size);
  for (int64_t done = 0, step; done < size; done += step)
    if ((step = pwrite(file, &bytes[done], size - done, done)) < 0) fail(path);
  if (ftruncate(file, size) || fsync(file)) fail(path);
}

// The library does not tell where it has mapped the file.
char* find_mapping(int file) {
  struct stat status;
  if (fstat(file, &status)) fail("fstat");
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    unsigned long start, inode;
    if (std::sscanf(line.c_str(), "%lx-%*x rw-s %*x %*s %lu", &start, &inode) == 2 && inode == status.st_ino)
      return reinterpret_cast<char*>(start);
  }
  fail("/proc/self/maps", "the database is not mapped");
}

// As with libpmem itself, PMEM_IS_PMEM_FORCE=1 lets a test do without DAX.
void map_synchronously(char* map, int64_t size, int file) {
  const char* forced = std::getenv("PMEM_IS_PMEM_FORCE");
  if (forced && !std::strcmp(forced, "1")) return;
  if (mmap(map, size, PROT_READ | PROT_WRITE, MAP_SHARED_VALIDATE | MAP_SYNC | MAP_FIXED, file, 0) != map)
    fail("pmem_persist needs a file with DAX, and MAP_SYNC was refused");
}

long faults_so_far() {
  struct rusage used;
  getrusage(RUSAGE_SELF, &used);
  return used.ru_minflt + used.ru_majflt;
}

// With DAX a fault maps one page, small or huge, so their count tells the size.
long faults_to_read(char* map, int64_t size) {
  if (madvise(map, size, MADV_DONTNEED)) fail("madvise");
  const long step = sysconf(_SC_PAGESIZE), before = faults_so_far();
  for (int64_t offset = 0; offset < size; offset += step) static_cast<volatile char*>(map)[offset];
  return faults_so_far() - before;
}

double seconds_to_set(Database& database, int64_t records) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t number = 1; number <= records; number++) {
    char key[24];
    const size_t size = std::snprintf(key, sizeof(key), "%08lld", static_cast<long long>(number));
    if (!database.set(key, size, key, size)) fail("SET", database.error().message());
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc == 4 ? argv[2] : "";
  const int64_t records = argc == 4 ? std::atoll(argv[3]) : 0;
  const bool uses_pmem = mode == "pmem_persist";
  if ((!uses_pmem && mode != "msync") || records < 1 || records > MOST_RECORDS) {
    std::fputs("usage: kyoto-set FILE msync|pmem_persist RECORDS\n", stderr);
    return 2;
  }
  const std::string path = argv[1];
  const int file = open(path.c_str(), O_RDWR | O_CREAT, 0644);
  if (file < 0) fail(path);
  const std::string empty = empty_database(path + ".empty");
  const int64_t full_size = whole_huge_pages(empty.size() + records * RECORD_BYTES);
  const int64_t size = uses_pmem ? full_size : empty.size();
  lay_out(file, path, empty, size);

  Database database;
  const int64_t map_size = std::max(full_size, DEFAULT_MAP_BYTES);
  database.tune_map(map_size);
  // A repair would cut off the room that was made for the records.
  require(database.open(path, Database::OWRITER | Database::OAUTOSYNC | Database::ONOREPAIR), database, path);
  char* map = find_mapping(file);
  if (uses_pmem) {
    map_synchronously(map, map_size, file);
    persistent_map = map;
  }
  const int64_t probed = size / HUGE_PAGE * HUGE_PAGE;
  const long faults = faults_to_read(map, probed);
  // Some kernels mark a DAX page dirty even when it is read, and the first SET would pay for them all.
  if (!uses_pmem && fsync(file)) fail(path);

  const double seconds = seconds_to_set(database, records);

  const int64_t count = database.count(), used = database.size();
  require(database.close(), database, path);
  if (ftruncate(file, used)) fail(path);
  std::printf("{\"version\": \"%s\", \"records\": %lld, \"seconds\": %.9f, ", kyotocabinet::VERSION,
              static_cast<long long>(count), seconds);
  std::printf("\"probe_bytes\": %lld, \"probe_faults\": %ld}\n", static_cast<long long>(probed), faults);
  return 0;
}
