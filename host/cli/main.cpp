#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "host/cli/commands.h"

namespace {

int fail(const char* message) {
  std::fprintf(stderr, "flashgat: %s\n", message);
  return 1;
}

}  // namespace

int main(int count, char** arguments) {
  using namespace flashgat::cli;
  std::signal(SIGXFSZ, SIG_IGN);           // Past a file size limit, a write then fails like any other.
  setenv("OPENBLAS_NUM_THREADS", "1", 1);  // Or it starts threads that we never use, and they spin for a while.
  try {
    const Command command = parse_command_line(count, arguments);
    if (const auto* exit = std::get_if<Exit>(&command)) return exit->status;
    int status = 0;
    if (const auto* options = std::get_if<TrainOptions>(&command)) status = run_train(*options);
    if (const auto* options = std::get_if<InspectOptions>(&command)) status = run_inspect(*options);
    if (const auto* options = std::get_if<PredictOptions>(&command)) status = run_predict(*options);
    if (const auto* options = std::get_if<ExplainOptions>(&command)) status = run_explain(*options);
    if (const auto* options = std::get_if<ImportCommand>(&command)) status = run_import(*options);
    if (const auto* options = std::get_if<InfoOptions>(&command)) status = run_info(*options);
    return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? status : fail("cannot write to standard output");
  } catch (const std::bad_alloc&) {
    return fail("out of host memory");
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}
