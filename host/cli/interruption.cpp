#include "host/cli/interruption.h"

#include <atomic>
#include <csignal>

namespace flashgat::cli {
namespace {

std::atomic<int> received = 0;

void handle_with(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

}  // namespace

Interruption::Interruption() {
  handle_with([](int number) { received = number; });
}
Interruption::~Interruption() { handle_with(SIG_DFL); }

int Interruption::signal() { return received; }

}  // namespace flashgat::cli
