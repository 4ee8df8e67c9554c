#include <fcntl.h>
#include <gtest/gtest.h>

#include "host/local_machine_fixture.h"
#include "kindling/platform/file.h"
#include "kindling/shim/folder_listing.h"

namespace kindling::host {
namespace {

TEST_F(LocalMachineTest, AnOrderLeftInAFifoDoesNotStopTheNextJobThatGetsIt) {
  EXPECT_EQ(RunToEnd(Spec("exit 1")).code, 1);
  std::vector<platform::File> held;  // as by a shim that is still on its way out
  for (const char* name : {"events", "orders"}) {
    const std::string path = root / "work/.kindling/processes/driver,d,1," + name;
    held.push_back(platform::File::Open(path, O_RDWR).value());
    ASSERT_TRUE(held.back().Write(std::string(8, '\0')));
  }
  machine->processes().Forget(Driver());
  EXPECT_EQ(shim::ListFolder(root / "work/.kindling/fifos").size(), 2);

  ASSERT_TRUE(machine->processes().Start(Spec("exit 2", Driver("next"))));
  held.clear();
  EXPECT_TRUE(shim::ListFolder(root / "work/.kindling/fifos").empty());
  const ProcessExit exit = AwaitExit(Driver("next"));
  EXPECT_EQ(exit.cause, Cause::kExited);
  EXPECT_EQ(exit.code, 2);
}

}  // namespace
}  // namespace kindling::host
