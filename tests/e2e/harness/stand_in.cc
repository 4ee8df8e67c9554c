// Stands in for bin/java, so that a driver starts in a millisecond and does what a test wants.
//
// Its steps are the arguments after the main class "StandIn". Without that class, as when it runs
// as an executor, they are the lines of $STAND_IN_STEPS. It exits 0 after the last step.
// As Java does, it reads the words of an @FILE before the main class in that word's place.
//
//   record=PATH   append "PID MONOTONIC_NS DRIVER_ID ATTEMPT" to PATH
//   dump=PATH     write the command line to PATH.args and the environment to PATH.env, NUL-ended
//   print=TEXT    write a line to stdout; eprint=TEXT writes it to stderr
//   spew=BYTES    write that many bytes of 64-byte lines to stdout
//   spin=MS       use that much CPU time; fill=MIB takes that much memory, and keeps it
//   sleep=MS      wait that long; await=PATH waits until PATH exists; hang waits to be killed
//   lock=PATH     hold PATH until death; if another process holds it, create PATH.clash and exit 99
//   ignore=N      ignore signal N; raise=N sends it to itself
//   setsid        leave the session and process group
//   fork ... end  run the steps between in a child, while the parent goes on after them
//   exit=N        exit with that code

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr unsigned kLongestLifeSeconds = 900;  // in case a killed test run cannot clean up

[[noreturn]] void Die(const std::string& what) {
  std::perror(("stand-in: " + what).c_str());
  _exit(98);
}

int Open(const std::string& path, int flags) {
  const int fd = open(path.c_str(), O_WRONLY | O_CREAT | flags, 0644);
  if (fd < 0) Die(path);
  return fd;
}

void Write(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(fd, text.data(), text.size());
    if (written < 0) Die("write");
    text.remove_prefix(static_cast<size_t>(written));
  }
}

void Append(const std::string& path, std::string_view text) {
  const int fd = Open(path, O_APPEND);
  Write(fd, text);
  close(fd);
}

std::string Variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

void Record(const std::string& path) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  Append(path, std::to_string(getpid()) + ' ' +
                   std::to_string(now.tv_sec * 1'000'000'000 + now.tv_nsec) + ' ' +
                   Variable("KINDLING_DRIVER_ID", "-") + ' ' +
                   Variable("KINDLING_DRIVER_ATTEMPT", "0") + '\n');
}

void Dump(const std::string& path, char** strings) {
  std::string text;
  for (; *strings != nullptr; ++strings) text.append(*strings).push_back('\0');
  Append(path, text);
}

void Spew(size_t bytes) {
  std::string block;
  for (int line = 0; line < 1024; ++line) block.append(63, 'x').push_back('\n');
  for (size_t done = 0; done < bytes; done += block.size()) {
    Write(STDOUT_FILENO, std::string_view(block).substr(0, bytes - done));
  }
}

void Sleep(long millis) {
  const timespec span{.tv_sec = millis / 1000, .tv_nsec = millis % 1000 * 1'000'000};
  nanosleep(&span, nullptr);
}

void Lock(const std::string& path) {
  if (flock(Open(path, 0), LOCK_EX | LOCK_NB) == 0) return;
  Record(path + ".clash");
  _exit(99);
}

void Perform(const std::string& step, char** argv) {
  const std::string name = step.substr(0, step.find('='));
  const std::string value = step.substr(std::min(name.size() + 1, step.size()));
  const long number = std::strtol(value.c_str(), nullptr, 10);
  if (name == "record") {
    Record(value);
  } else if (name == "dump") {
    Dump(value + ".args", argv);
    Dump(value + ".env", environ);
  } else if (name == "print" || name == "eprint") {
    Write(name == "print" ? STDOUT_FILENO : STDERR_FILENO, value + '\n');
  } else if (name == "spew") {
    Spew(static_cast<size_t>(number));
  } else if (name == "spin") {
    while (std::clock() < number * (CLOCKS_PER_SEC / 1000)) continue;
  } else if (name == "fill") {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    if (mmap(nullptr, static_cast<size_t>(number) << 20, PROT_WRITE, flags, -1, 0) == MAP_FAILED)
      Die("mmap");
  } else if (name == "sleep") {
    Sleep(number);
  } else if (name == "await") {
    while (access(value.c_str(), F_OK) != 0) Sleep(5);
  } else if (name == "hang") {
    pause();
  } else if (name == "lock") {
    Lock(value);
  } else if (name == "ignore") {
    std::signal(static_cast<int>(number), SIG_IGN);
  } else if (name == "raise") {
    std::raise(static_cast<int>(number));
  } else if (name == "setsid") {
    if (setsid() < 0) Die("setsid");
  } else if (name == "exit" || name == "end") {
    _exit(static_cast<int>(number));
  } else {
    Write(STDERR_FILENO, "stand-in: unknown step " + step + '\n');
    _exit(98);
  }
}

// Knows only the form that the worker writes: a quoted word on each line.
void ReadArgumentFile(const char* path, std::vector<char*>& words) {
  constexpr std::string_view kEscapes = "\"\\nrtf";
  FILE* file = std::fopen(path, "re");
  if (file == nullptr) Die(path);
  char* line = nullptr;
  size_t room = 0;
  for (ssize_t size = 0; (size = getline(&line, &room, file)) > 0;) {
    std::string word;
    for (ssize_t i = 1; i + 2 < size; ++i) {
      word += line[i] == '\\' ? "\"\\\n\r\t\f"[kEscapes.find(line[++i])] : line[i];
    }
    words.push_back(strdup(word.c_str()));
  }
  std::fclose(file);
}

// Ends with a null pointer, as argv does.
std::vector<char*> Expand(char** argv) {
  std::vector<char*> words;
  for (; *argv != nullptr; ++argv) {
    if (**argv == '@' && !std::ranges::contains(words, std::string_view("StandIn"))) {
      ReadArgumentFile(*argv + 1, words);
    } else {
      words.push_back(*argv);
    }
  }
  words.push_back(nullptr);
  return words;
}

std::vector<std::string> Steps(size_t count, char** argv) {
  char** const end = argv + count;
  char** const main_class = std::find(argv, end, std::string_view("StandIn"));
  if (main_class != end) return {main_class + 1, end};
  std::vector<std::string> steps(1);
  for (const char c : Variable("STAND_IN_STEPS", "hang")) {
    if (c == '\n') {
      steps.emplace_back();
    } else {
      steps.back().push_back(c);
    }
  }
  return steps;
}

}  // namespace

int main(int, char** argv) {
  std::vector<char*> words = Expand(argv);
  alarm(kLongestLifeSeconds);
  int skipped_forks = 0;
  for (const std::string& step : Steps(words.size() - 1, words.data())) {
    if (skipped_forks > 0) {
      skipped_forks += static_cast<int>(step == "fork") - static_cast<int>(step == "end");
    } else if (step == "fork") {
      const pid_t child = fork();
      if (child < 0) Die("fork");
      if (child == 0) alarm(kLongestLifeSeconds);
      skipped_forks = child == 0 ? 0 : 1;
    } else {
      Perform(step, words.data());
    }
  }
}
